package migrate

import (
	"bytes"
	"errors"
	"os"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// forJQ runs change while the files at the top of the config are in a form that jq reads whole: UTF-8 without a byte order
// mark, and with a key of its own for each comment. If it is killed, they mean to every command what they did.
func forJQ(root site.Root, change func() error) (err error) {
	paths, err := files.Matching(root.Dir, "*.json")
	if err != nil {
		return err
	}
	for _, path := range paths {
		saved, _ := files.Read(path)
		doc, unreadable := jsondoc.Parse(path, saved)
		if unreadable != nil {
			continue // what needs the file reports that
		}
		plain, repeats := jsondoc.FormatApart(doc)
		if text, _ := files.Text(path, saved); !repeats && bytes.Equal(text, saved) {
			continue
		}
		if err := files.Write(path, plain, files.Public); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, putBack(path, saved, plain)) }()
	}
	return change()
}

// putBack makes a file as it was saved if the migration left it alone, and else gives its comments their keys again.
func putBack(path string, saved, plain []byte) error {
	if now, _ := os.ReadFile(path); !bytes.Equal(now, plain) {
		doc, err := jsondoc.Parse(path, now)
		if err != nil {
			return nil // it was removed, or is the failed migration's to undo
		}
		if saved, err = jsondoc.Format(doc); err != nil {
			return err
		}
	}
	return files.Write(path, saved, files.Public)
}
