package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

// BenchmarkStoreSearch times a search in a store of 300 apps, in turns with the command's own help.
func BenchmarkStoreSearch(b *testing.B) {
	s := harness.NewSite(b, "")
	for i := range 300 {
		dir := fmt.Sprintf("store/apps/app%d/", i)
		s.Write(dir+"docker-compose.yml", "services: {web: {image: registry.example/web}}")
		s.Write(dir+"config.json", fmt.Sprintf(`{
  "id": "app%d", "name": "App %[1]d", "available": true, "exposable": true, "dynamic_config": true, "port": 8080, "tipi_version": 7,
  "version": "1.%[1]d", "categories": ["data", "utilities"], "short_desc": "Keeps notes of kind %[1]d", "description": %q,
  "author": "A team", "source": "https://example.org/app", "supported_architectures": ["arm64", "amd64"],
  "created_at": 1700000000000, "updated_at": 1700000000000, "min_tipi_version": "4.0.0",
  "form_fields": [
    {"type": "random", "label": "Password of the database", "min": 32, "env_variable": "DB_PASSWORD"},
    {"type": "email", "label": "Address of the admin", "hint": "Used to sign in", "required": true, "env_variable": "ADMIN_EMAIL"}
  ]
}`, i, strings.Repeat("It keeps notes. ", 20)))
	}
	s.Publish("store")
	s.Run("site-manager", "repository", "add", s.Path("store"), "--name", "apps")
	harness.Contains(b, s.Run("mothership", "search", "notes").Stdout, "app299")
	var help, search []time.Duration
	for range 51 {
		help = append(help, s.Time("mothership", "search", "--help"))
		search = append(search, s.Time("mothership", "search", "notes"))
	}
	b.ReportMetric(float64(harness.Middle(search).Nanoseconds()), "ns/op")
	b.ReportMetric(harness.Ratio(harness.Middle(search), harness.Middle(help)), "x-help")
}
