package backup

import (
	"maps"
	"slices"

	"mothership/internal/files"
	"mothership/internal/site"
)

// Kept has the places that a recovery did not fill, since they held files: the id of each place's backup, by its source.
// The owner decides whether the place or the backup has the right files.
type Kept map[string]string

// KeptFile is where those of one subject are recorded.
func KeptFile(root site.Root, subject string) string { return Dir(root, "kept", subject+".json") }

// ReadKept returns the places of a subject that wait for the owner.
func ReadKept(root site.Root, subject string) (Kept, error) {
	kept := Kept{}
	_, err := files.ReadJSON(KeptFile(root, subject), &kept)
	return kept, err
}

// Sources lists the places.
func (k Kept) Sources() []string { return slices.Sorted(maps.Keys(k)) }

// NoteKept records that a recovery has left a place as it was.
func NoteKept(root site.Root, subject, source, id string) error {
	kept, _ := ReadKept(root, subject) // a record that cannot be read is replaced
	kept[source] = id
	return files.WriteJSON(KeptFile(root, subject), kept, files.Private)
}

// SettleKept forgets the places that have been restored from the backup which the recovery had chosen.
func SettleKept(root site.Root, subject, id string, sources []string) error {
	kept, err := ReadKept(root, subject)
	if err != nil || len(kept) == 0 {
		return err
	}
	maps.DeleteFunc(kept, func(source, wanted string) bool { return wanted == id && slices.Contains(sources, source) })
	if len(kept) == 0 {
		return files.Remove(KeptFile(root, subject))
	}
	return files.WriteJSON(KeptFile(root, subject), kept, files.Private)
}
