package migrate

import (
	"bytes"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/local"
)

// convertFiles gives the JSON files at the top of the config a form that jq reads whole: UTF-8 without a byte order mark,
// and a key of its own for each comment. The files keep that form. The migration's backup has them as they were saved.
func convertFiles(env local.Env) error {
	paths, err := files.Matching(env.Config.Dir, "*.json")
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := convert(env, path); err != nil {
			return err
		}
	}
	return nil
}

func convert(env local.Env, path string) error {
	saved, _ := files.Read(path)
	doc, unreadable := jsondoc.Parse(path, saved)
	if unreadable != nil {
		return nil // the command that needs the file reports that
	}
	text, err := files.Text(path, saved)
	if err == nil && doc.NumberRepeats() {
		text, err = jsondoc.Format(doc)
	}
	if err != nil || bytes.Equal(text, saved) {
		return err
	}
	env.Log.Infof("%s is converted to UTF-8 with a key for each comment, so that jq loses nothing", path)
	return files.Write(path, text, files.Public)
}
