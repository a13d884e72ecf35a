package contract

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/tests/harness"
)

func TestRealFilesValidate(t *testing.T) {
	s := harness.NewSite(t, "")
	s.Run("module-manager", append([]string{"validate", harness.Corpus(t, "tappaas/TAPPaaS-2026-07/src/module-catalog.json"),
		harness.Corpus(t, "tappaas/TAPPaaS-later/fixtures/tappaas2.json")}, harness.RealModules(t)...)...)
	s.Run("site-manager", "validate", harness.Corpus(t, "tappaas/TAPPaaS-later/fixtures/site.json"))
}

func TestRealModulesSurviveAnEditAndPlanInOrder(t *testing.T) {
	s := harness.NewSite(t, "")
	for _, path := range harness.RealModules(t) {
		raw, err := os.ReadFile(path)
		harness.Must(t, err)
		s.Write("config/"+filepath.Base(path), string(raw))
	}
	root := site.Root{Dir: s.Path("config")}
	modules, _, err := module.List(root)
	harness.Must(t, err)
	for _, m := range modules {
		s.Run("module-manager", "modify", m.Name, "--set", "maintainer=edited", "--no-update")
		m.Doc.Set("maintainer", "edited")
		if want, _ := jsondoc.Format(m.Doc); s.Read("config/"+module.File(m.Name)) != string(want) {
			t.Errorf("more than one field of %s changed", m.Name)
		}
	}
	for line := range strings.Lines(s.Expect(1, "module-manager", "validate").Stdout) {
		// Some providers of hass are in another repository.
		if !strings.Contains(line, "warning") && !strings.Contains(line, "hass.json: dependsOn: nothing here provides") {
			t.Error(line)
		}
	}

	var order []string
	steps, _ := module.Order(modules)
	for _, step := range steps {
		for _, d := range step.Module.DependsOn() {
			among := func(names []string) bool {
				return slices.ContainsFunc(step.Module.ProviderNames(d), func(name string) bool { return slices.Contains(names, name) })
			}
			if !step.Module.IsFoundation() && among(module.Names(root)) && !among(order) {
				t.Errorf("%s comes before %s", step.Module.Name, d)
			}
		}
		order = append(order, step.Module.Name)
	}
	harness.Contains(t, strings.Join(order, " "), "cluster tappaas-cicd templates network backup identity logging")
}
