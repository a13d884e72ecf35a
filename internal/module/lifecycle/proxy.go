package lifecycle

import "mothership/internal/proxy"

// mayProvide decides between the two components that provide network:proxy.
func (t subject) mayProvide(program, service string) bool {
	return service != proxy.Service || (program == proxy.Controller) == proxy.Serves(t.env, t.Module)
}

// proxyEnv lets the module's scripts reach a release that visitors still wait for.
func (t subject) proxyEnv() []string {
	variables, err := proxy.ScriptEnv(t.env, t.Name)
	if err != nil {
		t.env.Log.For(t.Name).Warnf("%s", err)
	}
	return variables
}
