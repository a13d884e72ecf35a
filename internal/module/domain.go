package module

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/environments"
)

// Domain is the name under which people reach the module: its proxyDomain, else its own name in its environment's domain.
func (m Module) Domain(root site.Root, s site.Site) (string, error) {
	if domain := m.Fields.String("proxyDomain"); domain != "" {
		return domain, nil
	}
	path := root.Path(environments.File(cmp.Or(m.Environment(), s.DefaultEnvironment)))
	environment, err := jsondoc.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if primary := environment.Object("domains").String("primary"); primary != "" {
		return m.GuestName() + "." + primary, nil
	}
	return "", fmt.Errorf("module %q has no public name: set its proxyDomain, or domains.primary in %s", m.Name, path)
}

// GuestName is the name of the module's guest.
func (m Module) GuestName() string { return cmp.Or(m.Fields.String("vmname"), m.Name) }
