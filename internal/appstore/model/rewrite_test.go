package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/appstore"
)

func rewritten(t *testing.T, compose string) (*types.Project, *Route) {
	t.Helper()
	app := &App{App: appstore.App{ID: "web", Port: 8123}, Dir: "/store/apps/web"}
	app.Values = app.App.Values("web", map[string]string{appstore.DataVariable: "/own", appstore.ProtocolVariable: "https"})
	text, err := app.Confine([]byte(compose))
	if err != nil {
		t.Fatal(err)
	}
	details := types.ConfigDetails{WorkingDir: app.Dir, Environment: app.Values, ConfigFiles: []types.ConfigFile{{Content: text}}}
	project, err := loader.LoadWithContext(t.Context(), details, func(o *loader.Options) { o.SetProjectName("web", true) })
	if err != nil {
		t.Fatal(err)
	}
	route, err := app.Rewrite(project)
	if err != nil {
		t.Fatal(err)
	}
	return project, route
}

func TestNestedDataLiesSideBySideAndLooksNested(t *testing.T) {
	project, _ := rewritten(t, `services:
  web: {image: a, volumes: ["${APP_DATA_DIR}/data/:/srv:ro"]}
  hider: {image: a, volumes: ["${APP_DATA_DIR}/data:/srv", "${APP_DATA_DIR}/other:/srv/db"]}
  db: {image: a, volumes: ["${APP_DATA_DIR}/data/db/main:/db"]}`)
	for name, want := range map[string]string{
		"web":   "[/own/data:/srv:ro /own/data+db+main:/srv/db/main:ro]",
		"hider": "[/own/data:/srv:rw /own/other:/srv/db:rw]",
		"db":    "[/own/data+db+main:/db:rw]",
	} {
		if got := fmt.Sprint(project.Services[name].Volumes); got != want {
			t.Errorf("%s mounts %s, want %s", name, got, want)
		}
	}
}

func TestTheRouteTakesThePlaceOfTheWebPort(t *testing.T) {
	const label = "traefik.http.services.x.loadbalancer.server."
	for service, want := range map[string]string{
		`ports: ["${APP_PORT}:80", "53:53/udp"], labels: {` + label + `port: 81}`:         "&{web 80 false} 53",
		`ports: ["9000:81"], labels: {` + label + `port: 81, ` + label + `scheme: https}`: "&{web 81 true}",
		`ports: ["${APP_PORT}:443"]`:                               "&{web 443 true}",
		`x-runtipi: {is_main: true, internal_port: "${APP_PORT}"}`: "&{web 8123 false}",
		`network-mode: host`:                                       "&{web 8123 false}",
		`ports: ["25:25"], environment: [{A: b}]`:                  "<nil> 25",
	} {
		project, route := rewritten(t, "services: {web: {image: a, "+service+"}}")
		got := []string{fmt.Sprint(route)}
		for _, port := range project.Services["web"].Ports {
			got = append(got, port.Published)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", service, got, want)
		}
	}
}
