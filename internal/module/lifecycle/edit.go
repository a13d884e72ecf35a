package lifecycle

import (
	"context"
	"slices"
	"time"

	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
)

// Edit changes a module's flattened fields, in the file's own layout. The caller holds module.Lock.
// The services that are set up are recorded first, so that the next update applies a change of dependencies.
func (s *Session) Edit(ctx context.Context, name string, change func(fields *jsondoc.Object) error) (edited module.Module, err error) {
	root := s.env.Config
	err = root.Edit(ctx, module.File(name), func(doc *jsondoc.Object) error {
		fields := module.Flatten(doc).Clone()
		if err := change(fields); err != nil {
			return err
		}
		if _, err := s.moveSecrets(name, fields); err != nil {
			return err
		}
		if edited, err = module.FromDoc(name, module.Arrange(fields, doc, nil)); err != nil {
			return err
		}
		r, err := readRecord(root, name)
		if before := (module.Module{Doc: doc}).Dependencies(); err == nil && r.Wired == nil && !slices.Equal(before, edited.Dependencies()) {
			r.Wired = append([]module.Dependency{}, before...)
			err = r.save(root, name)
		}
		*doc = *edited.Doc
		return err
	})
	return edited, err
}

func (u *update) stamp(ctx context.Context) error {
	return u.env.Config.Edit(ctx, module.File(u.Name), func(doc *jsondoc.Object) error {
		doc.Set("updateTime", time.Now().Format(module.TimeLayout))
		return nil
	})
}
