package proxy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site/local"
)

// ScriptsAddress is the loopback address at which a module's scripts reach a release that is on trial.
// Other programs on this machine, such as a tunnel, use other addresses, and wait like every visitor.
const ScriptsAddress = "127.0.0.77"

// ScriptEnv returns the variables that let a module's scripts pass its gates. curl needs no option for that.
func ScriptEnv(env local.Env, module string) ([]string, error) {
	table, err := ReadTable(env.Config)
	routes := slices.DeleteFunc(table.Sorted(), func(r Route) bool { return r.Module != module })
	if len(routes) == 0 {
		return nil, err
	}
	port := env.Settings.Proxy.HTTPSPort
	address := fmt.Sprintf("%s:%d", ScriptsAddress, port)
	var config strings.Builder
	for _, route := range routes {
		fmt.Fprintf(&config, "connect-to = \"%s:%d:%s\"\n", route.Host, port, address)
	}
	dir := filepath.Join(Dir(env.Config), "curl", module)
	if text, _ := files.Read(filepath.Join(dir, ".curlrc")); string(text) != config.String() {
		err = files.Write(filepath.Join(dir, ".curlrc"), []byte(config.String()), files.Private)
	}
	return []string{"CURL_HOME=" + dir, "TAPPAAS_PROXY_ADDRESS=" + address, "TAPPAAS_URL=" + URL(env.Settings.Proxy, routes[0].Host)}, err
}
