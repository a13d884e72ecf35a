package world

import (
	"fmt"
	"strings"
	"time"

	"mothership/tests/proxmoxsim"
)

const image, addonImage = "registry.example/shop:1.4", "localhost/addon:1"

const shopNodes = `  data: {type: "container:volume", spec: {name: shop-db-data}}
  db: {type: "container:database", spec: {name: shop-db, databaseName: orders, username: shop, password: {generate: db}, dataVolume: shop-db-data}}
`

// repeat formats a text with each number below n.
func repeat(n int, format string) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

// addonTopology has one container. A simulated one answers every request with its TAG, so that is its manifest.
func (w *World) addonTopology(name string) string {
	w.ports++
	return fmt.Sprintf(`desiredState: {namespace: office, name: %s}
nodes:
  web:
    type: container:app
    spec:
      name: %[1]s
      image: %s
      ports: {8080: "%s:%d"}
      env: {TAG: '{"service": "%[1]s", "version": "1.0", "ui": {"console": true}}'}
`, name, addonImage, w.host, 10000+w.ports)
}

func (w *World) growNetwork(n int) {
	for i := range n {
		kind := i % 4
		w.Run("network-manager", "add", fmt.Sprint("zone", i), "--archetype", []string{"service", "trusted-client", "iot-cloud", "guest"}[kind],
			"--vlan", fmt.Sprint(200+100*kind+11+i/4+i/4/49))
		w.Write(fmt.Sprintf("config/environments/env%d.json", i), strings.ReplaceAll(w.Read("config/environments/family.json"), "family", fmt.Sprint("env", i)))
	}
}

func (w *World) growAddons(n int) {
	for i := range n {
		name := fmt.Sprint("addon", i)
		w.Write("addons/"+name+".yaml", w.addonTopology(name))
		w.Run("container-manager", "apply", "addons/"+name+".yaml")
		w.Run("addon-manager", "add", "http://"+name+":8080")
	}
}

func (w *World) growPeople(n int) {
	for i := range n {
		name := fmt.Sprint("user", i)
		w.Write("config/identities/users/"+name+".json", strings.ReplaceAll(w.Read("config/identities/users/reception.json"), "reception", name))
	}
	w.Run("identity-manager", "reconcile", "--apply")
}

// moduleFields describes one of the many modules. The first few run in guests, and each of the rest needs one before it.
func moduleFields(i, guests int) string {
	fields := fmt.Sprintf(`"description": "Module %d", "version": "1.0", "zone0": "office", "provides": ["api"], `, i)
	if i < guests {
		return fields + fmt.Sprintf(`"vmid": %d, "image": "8080", "dependsOn": ["cluster:vm", "backup:vm"]`, 1000+i)
	}
	return fields + fmt.Sprintf(`"dependsOn": ["module%d:api"]`, i/4)
}

func (w *World) releaseModules(n, guests int) {
	for i := range n {
		w.Write(fmt.Sprintf("remotes/modules.git/module%d/module%[1]d.json", i), "{"+moduleFields(i, guests)+"}\n")
		w.Write(fmt.Sprintf("remotes/modules.git/module%d/test.sh", i), "#!/bin/sh\n")
	}
	var entries []string
	for _, name := range strings.Fields("website nextcloud shop " + repeat(n, "module%d ")) {
		entries = append(entries, fmt.Sprintf(`{"moduleName": %q, "moduleJson": "%[2]s/%[2]s.json"}`, name, name))
	}
	w.Write("remotes/modules.git/src/module-catalog.json", `{"applicationModules": [`+strings.Join(entries, ",\n")+"]}\n")
}

// growModules writes what `module-manager add` would, which is quicker than calling it for each.
func (w *World) growModules(n, guests int) {
	for i := range n {
		name, fields := fmt.Sprint("module", i), moduleFields(i, guests)
		w.Write("config/"+name+".json.orig", "{"+fields+"}\n")
		w.Write("config/"+name+".json", fmt.Sprintf("{%s, \"moduleSource\": %q}\n", fields, w.Path("modules/"+name)))
	}
	w.Proxmox.Edit(func() {
		for i := range guests {
			config := proxmoxsim.Fields{"name": fmt.Sprint("module", i), "tags": "tappaas", "ipconfig0": "ip=dhcp"}
			w.Proxmox.Guests[1000+i] = &proxmoxsim.Guest{Type: "qemu", Node: proxmoxsim.Nodes[i%3], Config: config, BackedUp: time.Now()}
		}
	})
	w.Run("proxmox-controller", "reconcile", "--apply")
}
