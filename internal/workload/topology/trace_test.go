package topology_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/workload/topology"
)

func TestOnlyVariablesThatFeedAPasswordAreSecrets(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"topology.yaml": `desiredState: {namespace: a, name: shop}
variables: {pg: p, user: u, login: l, host: h, flag: "yes", length: 32, port: 80, path: /p, adminPassword: x, unusedToken: x, conf: c}
imports: [{module: db, as: db, parameters: {inner: "${var.pg}"}}]
nodes:
  web:
    type: container:app
    spec:
      name: web
      image: shop:1
      ports: {80: "${var.port}"}
      command: [serve, "${var.adminPassword}"]
      files: {/etc/app.ini: "port = ${var.port}\npassword = ${var.conf}\n"}
      env:
        URL: "db://${var.user}:${var.login}@${var.host}:${var.port}/d"
        ALLOW_EMPTY_PASSWORD: ${var.flag}
        KEY_LENGTH: ${var.length}
        PASSWORD_FILE: ${var.path}
        STRIPE_API_KEY: ${var.stripe:-none}
`,
		"modules/db.yaml": `module: {name: db, parameters: {inner: {required: true}}}
nodes: {db: {type: "container:database", spec: {name: db, databaseName: d, username: u, password: "${var.inner}"}}}
`,
	} {
		if err := os.MkdirAll(filepath.Join(dir, "modules"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, variables := topology.TraceVariables(dir, module.Module{Name: "shop", Fields: jsondoc.New()})
	var secrets []string
	for name, variable := range variables {
		if variable.IsSecret(name) {
			secrets = append(secrets, name)
		}
	}
	slices.Sort(secrets)
	if want := []string{"adminPassword", "conf", "login", "pg", "stripe"}; !slices.Equal(secrets, want) {
		t.Errorf("the secrets are %v, not %v", secrets, want)
	}
}
