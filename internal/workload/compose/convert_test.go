package compose

import (
	"path/filepath"
	"strings"
	"testing"

	"mothership/internal/files"
	"mothership/internal/workload/conversion"
)

// convertText converts a compose.yaml as the module p. others are the names and texts of further files.
func convertText(t *testing.T, text string, others ...string) conversion.Answer {
	_, dir, _ := importText(t, text, others...)
	return Convert(t.Context(), conversion.Request{File: filepath.Join(dir, "compose.yaml"), Name: "p"})
}

func TestWhatAServiceBecomes(t *testing.T) {
	for keys, want := range map[string]string{
		"image: a/b, build: .":                                 "image: localhost/a/b:latest",
		"image: a, pull_policy: never":                         "image: localhost/a:latest",
		"image: 'r.example:1/a', build: ., pull_policy: build": "image: localhost/r.example-1/a:latest",
		"image: r.example/a, build: .":                         "image: r.example/a:latest",
		"image: a, pull_policy: always":                        "followTag: true",
		"image: a":                                             "health: image: true",
		"image: a, x-route: {port: 3000}":                      `route: port: "3000"`,
		"image: a, gpus: all":                                  "devices: [nvidia.com/gpu=all]",
		"image: a, runtime: nvidia":                            "devices: [nvidia.com/gpu=all]",

		"image: a, deploy: {resources: {reservations: {devices: [{driver: nvidia, count: 2, capabilities: [gpu]}]}}}": "[nvidia.com/gpu=0, nvidia.com/gpu=1]",

		"image: a, logging: {options: {max-size: 10m, max-file: '3'}}":           "maxSize: 30m",
		"image: a, network_mode: 'container:p-b-1'":                              "networkMode: container:b",
		"image: a, depends_on: {b: {condition: service_started, restart: true}}": "{node: b, wait: started, restart: true}",
		"image: a, environment: {ASKPASS: /opt/ask.sh}":                          "ASKPASS: /opt/ask.sh",
		"image: a, environment: {PRICE: '$$${DB_PASSWORD}'}":                     "PRICE: ${var.$:-$}${var.DB_PASSWORD}",
	} {
		answer := convertText(t, "services: {a: {"+keys+"}, b: {image: b}}", ".env", "DB_PASSWORD=hush-hush")
		if got := strings.Join(strings.Fields(answer.Topology), " "); len(answer.Findings) > 0 || !strings.Contains(got, want) {
			t.Errorf("%s: got %v %s, want %q", keys, answer.Findings, got, want)
		}
	}
}

func TestAMountKeepsItsMarks(t *testing.T) {
	for mount, want := range map[string]string{
		"/srv/a:/a/:snapshot":         "/a: /srv/a:snapshot ",
		"/srv/a:/a:z,${MARK}":         "/a: /srv/a:nobackup,z ",
		"/srv/a:/a:ro,nobackup":       "/a: /srv/a:nobackup,ro ",
		"./a:/a:nosnapshot":           "/a:nosnapshot ",
		"./a:/a:nobackup":             "/a:nobackup,snapshot ",
		"data:/a:nosnapshot,nobackup": "/a:nosnapshot,nobackup: p_data ",
	} {
		project := "{services: {a: {image: a, volumes: ['" + mount + "']}}, volumes: {data: }}"
		for _, text := range []string{project, "include: [other.yaml]", "{services: {a: {extends: {file: other.yaml, service: a}}}, volumes: {data: }}"} {
			answer := convertText(t, text, "other.yaml", project, ".env", "MARK=nobackup")
			if got := strings.Join(strings.Fields(answer.Topology), " "); len(answer.Findings) > 0 || !strings.Contains(got, want) {
				t.Errorf("%s: got %v %s, want %q", text, answer.Findings, got, want)
			}
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	huge := strings.Repeat("#", files.MaxSize+1)
	for _, c := range []struct {
		text, want string
		others     []string
	}{
		{text: "services: {a: {image: a, network_mode: 'container:vpn'}}", want: "is no service of this project"},
		{text: "services: {a: {image: a}}\nx-route: {port: 3000}", want: "x-route: it belongs to no service"},
		{text: "services: {a: {image: a, scale: 2}}", want: "only one container"},
		{text: "services: {a: {image: a}}\nnetworks: {default: {driver: macvlan}}", want: "networks.default.driver"},
		{text: "services: {a: {image: a, networks: {default: {ipv4_address: 10.0.0.5}}}}", want: "services.a.address[0]: 10.0.0.5 is in no subnet"},
		{text: "services: {a: {image: a, labels: ['${TOKEN}=1']}}", want: "use it only in values", others: []string{".env", "TOKEN=hush-hush"}},
		{text: "services: {a: {image: a, label_file: big}}", want: "big: larger than", others: []string{"big", huge}},
		{text: "include: [sub/a.yaml]", want: "sub/.env: larger than", others: []string{"sub/a.yaml", "services: {a: {image: a}}", "sub/.env", huge}},
		{
			text: "include: [{path: a.yaml, project_directory: sub}]", want: "sub/b.yaml:1: with its aliases",
			others: []string{"a.yaml", "include: [b.yaml]", "sub/b.yaml", "services: {a: {image: a, ports: ['1-65535:1-65535']}}"},
		},
	} {
		if err := convertText(t, c.text, c.others...).Findings.Err(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.300v, want %q", c.text, err, c.want)
		}
	}
}

func TestARefusedKeyIsResetInAnOverride(t *testing.T) {
	answer := convertText(t, "services: {a: {image: a, pid: host}}", "compose.override.yaml", "services: {a: {pid: !reset null}}")
	if len(answer.Findings) > 0 {
		t.Error(answer.Findings)
	}
}

func TestARouteMayBeAnAnchor(t *testing.T) {
	answer := convertText(t, "x-route: &route {port: 3000}\nservices: {a: {image: a, x-route: *route}}")
	if len(answer.Findings) > 0 || !strings.Contains(answer.Topology, `port: "3000"`) {
		t.Errorf("got %v %s", answer.Findings, answer.Topology)
	}
}

func TestManyUnsetVariablesAreOneLine(t *testing.T) {
	answer := convertText(t, "services: {a: {image: a, environment: [X, Y, 'Z=$A$B$C$D$E$F']}}")
	if len(answer.Findings) != 1 || answer.Findings[0].Field != "${A}, ${B}, ${C}, ${D} and 2 more" {
		t.Error(answer.Findings)
	}
}

func TestAStoreMarksNoMount(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "apps", "p")
	for name, text := range map[string]string{
		"config.json":        `{"id": "p", "name": "P", "version": "1", "no_gui": true}`,
		"docker-compose.yml": "services: {p: {image: a, volumes: ['/srv/a:/a:snapshot,nobackup']}}",
	} {
		if err := files.Write(filepath.Join(dir, name), []byte(text), files.Public); err != nil {
			t.Fatal(err)
		}
	}
	answer := ConvertApp(t.Context(), conversion.Request{File: filepath.Join(dir, "docker-compose.yml"), Name: "p", Variables: map[string]string{}})
	if !strings.Contains(answer.Topology, "/a: /srv/a\n") {
		t.Errorf("got %v %s", answer.Findings, answer.Topology)
	}
}
