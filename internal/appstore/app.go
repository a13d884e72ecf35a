// Package appstore reads a repository in the layout of Runtipi's app store. docs/store.md says what becomes of an app.
//
// A store is other people's input. Its files are read only through this package, which follows no link.
package appstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
)

// The names in a store: Folder holds one folder for each app, and that holds the two files.
const (
	Folder      = "apps"
	ConfigFile  = "config.json"
	ComposeFile = "docker-compose.yml"
)

// An App is what its config.json says. Its texts are safe to print.
type App struct {
	// ID is the name of its folder.
	ID, Title, Version, Description string
	Categories                      []string
	Architectures                   []string
	// Port is the port of the host that the store has chosen for the app, or 0.
	Port uint16
	// URLSuffix is the path of its first page.
	URLSuffix string
	// NoGUI says that Port serves no web page, and HTTPS that it speaks TLS.
	NoGUI, HTTPS bool
	// Exposable says that the store thinks the app fit for the internet.
	Exposable             bool
	Available, Deprecated bool
	Fields                []Field
}

// IsApp reports whether a folder is that of an app in a store.
func IsApp(dir string) bool {
	return filepath.Base(filepath.Dir(dir)) == Folder && files.Exists(filepath.Join(dir, ConfigFile)) && files.Exists(filepath.Join(dir, ComposeFile))
}

// Dirs lists the folders in a checkout that may hold an app, sorted. A link is no folder.
func Dirs(checkout string) (dirs []string, err error) {
	folder := filepath.Join(checkout, Folder)
	if err := refuseLinks(folder); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(folder, entry.Name()))
		}
	}
	return dirs, err
}

// Path returns the path of a file of the app in dir. It refuses a path that leaves the app's folder, or leads through a link.
func Path(dir, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s: %q lies outside the app's folder", dir, name)
	}
	paths := []string{filepath.Dir(dir), dir}
	for part := range strings.SplitSeq(filepath.Clean(name), "/") {
		paths = append(paths, filepath.Join(paths[len(paths)-1], part))
	}
	return filepath.Join(dir, name), refuseLinks(paths...)
}

func refuseLinks(paths ...string) error {
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return fmt.Errorf("%s is a symbolic link, which an app from a store may not have", path)
		}
	}
	return nil
}

// Read reads the app in a folder.
func Read(dir string) (App, error) { return ReadWith(dir, files.Read) }

// ReadWith is Read with another way to fetch the file, such as from a commit.
func ReadWith(dir string, read func(path string) ([]byte, error)) (App, error) {
	path, err := Path(dir, ConfigFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return App{}, err
	}
	raw, err := read(path)
	if err != nil {
		return App{}, err
	}
	doc, err := jsondoc.Parse(path, raw)
	if err != nil {
		return App{}, err
	}
	r := reader{path: path, doc: doc, found: new(finding.List)}
	app := r.app()
	app.ID = filepath.Base(dir)
	return app, r.found.Err()
}

func (r reader) app() App {
	app := App{
		Title: r.text("name"), Version: r.text("version"), Description: r.text("short_desc"),
		Categories: r.texts("categories"), Architectures: r.texts("supported_architectures"),
		Port: uint16(r.number("port", 65535)), URLSuffix: r.text("url_suffix"),
		NoGUI: r.boolean("no_gui", false), HTTPS: r.boolean("https", false), Exposable: r.boolean("exposable", false),
		Available: r.boolean("available", true), Deprecated: r.boolean("deprecated", false),
		Fields: r.fields(),
	}
	if app.Description == "" {
		app.Description = r.text("description")
	}
	return app
}

// CheckOffered says why the app cannot be added on this machine.
func (a App) CheckOffered() error {
	if !a.Available {
		return errors.New("its store marks it as not available")
	}
	if len(a.Architectures) > 0 && !slices.Contains(a.Architectures, runtime.GOARCH) {
		return fmt.Errorf("it runs on %s only, and this machine is %s", strings.Join(a.Architectures, " and "), runtime.GOARCH)
	}
	return nil
}

// Printable returns a store's text as one line, without the characters that would steer a terminal.
func Printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
