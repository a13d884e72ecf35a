package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

type ledgerEntry struct{ date, how string }

func ledgerFile(root site.Root) string { return root.Path(site.MigrationsDir, "applied") }

func readLedgerText(root site.Root) (string, error) {
	text, err := files.ReadText(ledgerFile(root))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(text), err
}

var number = regexp.MustCompile(`^[0-9]{4}$`)

func readLedger(root site.Root) (map[string]ledgerEntry, error) {
	text, err := readLedgerText(root)
	if err != nil {
		return nil, err
	}
	entries := map[string]ledgerEntry{}
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0 || strings.HasPrefix(fields[0], "#"):
		case !number.MatchString(fields[0]):
			return nil, fmt.Errorf("%s:%d: a line must start with a migration's four digits, not %.20q", ledgerFile(root), i+1, fields[0])
		case len(fields) >= 4 && fields[3] != pending:
			entries[fields[0]] = ledgerEntry{fields[1], fields[3]}
		default:
			entries[fields[0]] = ledgerEntry{how: "applied"}
		}
	}
	return entries, nil
}

// enter adds migrations to the ledger, and marks them so.
func (set Set) enter(root site.Root, how string, list []Migration) error {
	text, err := readLedgerText(root)
	if err != nil {
		return err
	}
	ledger := []byte(text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		ledger = append(ledger, '\n')
	}
	date := time.Now().Format("2006-01-02T15:04:05-07:00")
	for i, m := range list {
		ledger = fmt.Appendf(ledger, "%s  %s  %s  %s\n", m.Number, date, set.commit, how)
		list[i].Status, list[i].Date = how, date
	}
	return files.Write(ledgerFile(root), ledger, files.Public)
}
