package lansim

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/opnsim"
	"mothership/tests/proxmoxsim"
)

// A Site has a double of every device, and an inventory that uses them: on each switch, port 1 is a trunk and port 2 is in zone home.
type Site struct {
	*harness.Site
	Firewall *opnsim.Firewall
	Proxmox  *proxmoxsim.Cluster
	UniFi    *UniFi
	RouterOS *RouterOS
}

// Passphrase is that of the SSID Home.
const Passphrase = "hush = wireless"

// NewSite is NewFactorySite, after the owner has given the firewall's LAN the subnet of zone mgmt and has enabled Caddy.
func NewSite(t testing.TB, version string) *Site {
	s := NewFactorySite(t, version)
	s.Firewall.Edit(func() {
		s.Firewall.Interfaces["lan"].Address = "10.0.0.1/24"
		s.Firewall.Disabled["caddy"] = false
	})
	return s
}

// NewFactorySite makes a site without zones, whose firewall is a new one of a version.
func NewFactorySite(t testing.TB, version string) *Site {
	s := &Site{Firewall: opnsim.Start(t, version), Proxmox: proxmoxsim.Start(t, 9), UniFi: StartUniFi(t), RouterOS: StartRouterOS(t)}
	s.Site = harness.NewSite(t, s.Firewall.Settings("opnsense")+s.Proxmox.Settings("proxmox")+s.UniFi.Settings("unifi")+s.RouterOS.Settings("routeros"))
	for name, content := range map[string]string{
		"home/.opnsense-credentials.txt": opnsim.Login, "home/.proxmox-credentials.txt": proxmoxsim.Login, "home/.unifi-os-credentials.txt": UniFiLogin,
		"home/.mikrotik-credentials/edge.txt": RouterOSLogin, "home/.wlan-secrets.txt": "\ufeffHome=" + Passphrase + "\r\n",
		"config/site.json": strings.Replace(harness.SiteJSON, `"repositories"`, `"hardware": {"nodes": [{"name": "tappaas1"}, {"name": "tappaas2"}]}, "repositories"`, 1),
		"config/switch-configuration-actual.json": fmt.Sprintf(`{"switches": {
			"core": {"vendor": "unifi", "ports": {"1": {"type": "node"}, "2": {"type": "device", "zone": "home"}}},
			"edge": {"vendor": "MikroTik", "managementIp": %q, "ports": {"ether1": {"type": "uplink"}, "ether2": {"type": "device", "zone": "home"}}}}}`, s.RouterOS.URL),
		"config/switch-configuration-desired.json": `{"accessPoints": {"hall": {"vendor": "unifi", "ssids": {"Home": {"zone": "home"}}}}}`,
	} {
		s.Write(name, content)
	}
	return s
}

// Devices lists the doubles' servers.
func (s *Site) Devices() []*harness.Device {
	return []*harness.Device{s.Proxmox.Device, s.UniFi.Device, s.RouterOS.Device, s.Firewall.Device}
}

var (
	assignStep  = regexp.MustCompile(`add the device (\S+) with the description (\S+)`)
	addressStep = regexp.MustCompile(`Interfaces > \[(\S+)\], enable it with the static IPv4 address ([^ ,]+)`)
	deleteStep  = regexp.MustCompile(`Assignments, delete \S+ \((\S+)\)`)
)

// Converge applies, and does on the firewall what the output asks of a person, until all agrees. It returns all that was printed.
func (s *Site) Converge() (printed string) {
	s.T.Helper()
	for range 3 {
		out := s.Try("network-manager", "reconcile", "--apply")
		if printed += out.Stdout + out.Stderr; out.Status == 0 {
			return printed
		} else if out.Status != 2 {
			break
		}
		s.Firewall.Edit(func() {
			for _, step := range assignStep.FindAllStringSubmatch(out.Stdout, -1) {
				s.Firewall.Assign(step[1], step[2])
			}
			for id, i := range s.Firewall.Interfaces {
				for _, step := range addressStep.FindAllStringSubmatch(out.Stdout, -1) {
					if i.Description == step[1] {
						i.Address = step[2]
					}
				}
				for _, step := range deleteStep.FindAllStringSubmatch(out.Stdout, -1) {
					if i.Device == step[1] {
						delete(s.Firewall.Interfaces, id)
					}
				}
			}
		})
	}
	s.T.Fatalf("the network does not converge:\n%s", printed)
	return printed
}
