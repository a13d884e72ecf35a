package backups

import (
	"testing"

	"mothership/internal/backup"
	"mothership/internal/files/mirror"
)

func TestARecoveryFillsOnlyWhatIsEmptyOrItsOwn(t *testing.T) {
	full := mirror.Size{Files: 2, Folders: 1, Identity: "here"}
	for name, c := range map[string]struct {
		size          mirror.Size
		earlier       filling
		fill, refused bool
	}{
		"emptied":              {size: mirror.Size{Files: 1, Folders: 1}, earlier: filling{"here", "other"}, fill: true},
		"never claimed":        {size: full},
		"begun":                {size: full, earlier: filling{"here", "chosen"}, fill: true},
		"a disk mounted since": {size: full, earlier: filling{"below", "chosen"}},
		"another backup":       {size: full, earlier: filling{"here", "other"}, refused: true},
	} {
		if fill, err := mayFill(backup.Place{}, c.size, c.earlier, "chosen"); fill != c.fill || (err != nil) != c.refused {
			t.Errorf("%s: %t, %v", name, fill, err)
		}
	}
}
