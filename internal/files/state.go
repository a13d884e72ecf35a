package files

import (
	"bytes"
	"encoding/json"
)

// A StateFile is a private file of JSON that is written only when its value has changed.
type StateFile struct {
	Path  string
	saved []byte
}

// Load reads the file into a value. If there is no file, the value stays as it is.
func (f *StateFile) Load(value any) (err error) {
	if _, err := ReadJSON(f.Path, value); err != nil {
		return err
	}
	f.saved, err = json.Marshal(value)
	return err
}

// Save writes the value, unless it is as it was last loaded or saved.
func (f *StateFile) Save(value any) error {
	data, err := json.Marshal(value)
	if err != nil || bytes.Equal(data, f.saved) {
		return err
	}
	if err = Write(f.Path, append(data, '\n'), Private); err == nil {
		f.saved = data
	}
	return err
}
