package portal

import (
	"testing"

	"mothership/tests/harness"
)

func TestAModulesAddonFollowsItsUpdatesAndRollbacks(t *testing.T) {
	p, w := start(t)
	shop := w.Addon("shop", `{"service": "shop", "version": "1"}`)
	w.Addon("store", `{"service": "store", "version": "3"}`)
	release := func(fields, update string) {
		p.Write("up/src/module-catalog.json", `{"applicationModules": [{"moduleName": "shop", "moduleJson": "shop/shop.json"}]}`)
		p.Write("up/shop/shop.json", "{"+fields+"}")
		p.Write("up/shop/update.sh", "#!/bin/sh\n"+update)
		p.Publish("up")
	}
	at := func(workload string) string {
		return `"dependsOn": ["portal:addon"], "config": {"portal:addon": {"address": "http://` + workload + `:8080"}}`
	}
	release(at("shop"), "")
	p.Run("site-manager", "repository", "add", p.Path("up"), "--name", "modules")
	p.Run("module-manager", "add", "shop")
	p.Want(200, "GET /addons/shop", `"version":"1","module":"shop"`)

	shop.Declare(`{"service": "shop", "version": "2"}`)
	release(at("shop"), "exit 1")
	harness.Contains(t, p.Expect(1, "update-tappaas", "run").Stdout, "snapshot of portal:addon")
	p.Want(200, "GET /addons/shop", `"version":"1"`)
	p.Want(200, "GET /site", `"action":"rolled-back"`, `"next":"mothership update shop"`)

	release(at("store"), "")
	p.Write("config/addons/other.json", "{")
	harness.Contains(t, p.Expect(1, "update-tappaas", "run").Stdout, "it was not updated", "other.json")
	p.Run("rm", "config/addons/other.json")
	p.Run("update-tappaas", "run")
	lacks(t, p.Want(200, "GET /addons", `"key":"store"`), `"key":"shop"`)

	release(`"dependsOn": []`, "")
	p.Run("update-tappaas", "run")
	p.Want(200, "GET /addons", "[]")
}
