package control

import (
	"fmt"
	"syscall"

	"mothership/internal/component/program"
	"mothership/internal/site/local"
)

// Become replaces this process with a component, which so gets its terminal, its signals and its exit status.
// It returns only if that fails.
func Become(env local.Env, name string, args ...string) error {
	path, err := program.Find(name)
	if err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", path, syscall.Exec(path, append([]string{path}, args...), env.Environ()))
}
