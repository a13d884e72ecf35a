package podman

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"mothership/internal/controller/podman/api"
	"mothership/tests/harness"
)

func network(id, spec string) string {
	return fmt.Sprintf(`%s: {type: "container:network", spec: {name: @-%[1]s, %s}}`, id, spec)
}

func (f *fixture) address(id string) string {
	data := f.inspect(id)
	return api.AddressOf(&data)
}

// freeSubnet is on loopback, or within the namespace of the real Podman.
func (f *fixture) freeSubnet() netip.Prefix {
	if realSocket == "" {
		return f.sim.FreeSubnet()
	}
	return netip.MustParsePrefix(fmt.Sprintf("10.77.%d.0/24", ports.Add(1)%256))
}

func TestAContainerKeepsItsAddressWhileThatIsFree(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	subnet := f.freeSubnet()
	fixed := subnet.Addr().Next().Next().String()
	release := func(version, dns string) {
		f.topology(network("net", "subnet: "+subnet.String()), app("web", "env: {V: "+version+"}", "net"), app(dns, "address: "+fixed, "net"))
	}
	release("1", "dns")
	f.apply()
	first := f.address("web")
	hasAddresses := func(when, web, dns string) {
		t.Helper()
		if f.address("web") != web || f.address(dns) != fixed {
			t.Fatalf("%s: web has %s, want %s; %s has %s", when, f.address("web"), web, dns, f.address(dns))
		}
	}
	release("2", "renamed")
	f.apply()
	hasAddresses("replaced", first, "renamed")

	// A stranger takes the address while web is down.
	f.call("POST /containers/@-web/stop")
	joins := `"netns": {"nsmode": "bridge"}, "Networks": {"@-net": {"static_ips": ["` + first + `"]}}`
	f.call(`POST /containers/create {"name": "@-stranger", "image": "localhost/@:1", ` + joins + `}`)
	f.call("POST /containers/@-stranger/start")
	f.apply()
	second := f.address("web")
	if second == first || second == "" {
		t.Fatal(second)
	}
	f.call("DELETE /containers/@-stranger?force=true")
	f.watch()
	f.heals("web", "POST /containers/@-web/kill")
	hasAddresses("killed", second, "renamed")
	f.heals("web", "DELETE /containers/@-web?force=true")
	hasAddresses("removed", second, "renamed")

	f.topology(network("net", "subnet: "+f.freeSubnet().String()), app("web", "", "net"))
	f.manager(1, "apply t.yaml", "the existing network has subnet", "cannot be changed")
}

func TestAnExternalNetworkIsSharedAndNeverRemoved(t *testing.T) {
	f := newFixture(t, "")
	other := func(spec string) {
		f.Write("other.yaml", strings.Replace(f.topologyText(network("net", spec), app("other", "", "net")), "name: "+f.word+"}", f.own("name: @b}"), 1))
		f.manager(0, "apply other.yaml")
	}
	f.topology(network("net", "external: true"), app("web", "", "net"))
	f.apply()
	other("") // as after a restore, the topology that calls it its own comes second
	if f.address("web") == f.address("other") {
		t.Fatal(f.address("web"))
	}
	f.manager(0, "remove @b")
	f.manager(0, "remove @")
	harness.Contains(t, f.call("GET /networks/json"), f.own(`"@-net"`))
	f.call("DELETE /networks/@-net")

	other("")
	f.apply()
	other("external: true")
	f.manager(0, "remove @")
	f.manager(0, "remove @b")
	f.call("DELETE /networks/@-net")
}

func TestADependantNeedNotWaitForHealthAndMayRestartAlong(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	release := func(gateway string) {
		f.topology(app("gateway", gateway), app("web", "", "{node: gateway, wait: started, restart: true}"), app("plain", "", "{node: gateway, wait: started}"))
	}
	release(`health: {command: ["false"], timeout: 1h}`)
	apply := f.Start("container-manager", "apply", "t.yaml")
	f.awaitRunning("web", "plain")
	harness.Must(t, apply.Process.Signal(os.Interrupt))

	follows := func(what string, change func()) {
		t.Helper()
		before, plain := f.life("web"), f.untouched("plain")
		change()
		harness.Eventually(t, "web restarts after "+what, func() bool {
			web, gateway := f.inspect("web").State, f.inspect("gateway").State
			return f.life("web") != before && web.Running && gateway.Running && web.StartedAt.After(gateway.StartedAt)
		})
		plain()
	}
	release("")
	follows("a replacement", func() { f.apply("it restarts with @-gateway") })
	follows("a restart behind our back", func() {
		f.call("POST /containers/@-gateway/stop")
		f.call("POST /containers/@-gateway/start")
		f.apply("it restarts with @-gateway")
	})
	f.watch()
	follows("healing", func() { f.call("POST /containers/@-gateway/kill") })
	if fault := f.status("web").Fault; fault != nil {
		t.Fatalf("%+v", fault)
	}
}

func TestASharedNetworkStackFollowsItsOwner(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	client := app("client", `networkMode: "container:vpn", command: [sh, -c, "trap exit TERM; sleep 86400 & wait"], health: {tcp: 8080}`)
	isInside := func(when string) {
		t.Helper()
		harness.Eventually(t, when+", the client is inside", func() bool {
			inner, owner := f.inspect("client"), f.inspect("vpn")
			return inner.State.Running && owner.State.Running && inner.Config.Labels["mothership.network-of"] == owner.ID &&
				inner.State.StartedAt.After(owner.State.StartedAt)
		})
		if realSocket != "" {
			harness.Eventually(t, when+", the client reaches the owner on loopback", func() bool {
				return f.inside("client", "wget -qO- 127.0.0.1:8080 || true") != ""
			})
		}
	}
	f.topology(app("vpn", ""), client)
	f.apply()
	isInside("at first")
	f.topology(app("vpn", "env: {V: 2}"), client)
	f.apply("replace @-client it shares the network stack of @-vpn")
	isInside("after a replacement")
	f.topology(app("vpn", "env: {V: 3}"), client, app("broken", `health: {command: ["false"], timeout: 10ms}`, "client"))
	f.manager(1, "apply t.yaml", "the earlier state is back")
	isInside("after a rollback")

	f.manager(0, "stop @")
	if f.inspect("client").State.FinishedAt.After(f.inspect("vpn").State.FinishedAt) {
		t.Error("the client has outlived its owner")
	}
	f.manager(0, "start @")
	f.watch()
	f.heals("vpn", "POST /containers/@-vpn/kill")
	isInside("after healing")
	f.manager(0, "remove @")
	if strings.Contains(f.call("GET /containers/json?all=true"), f.own(`"@-`)) {
		t.Error("a container is left")
	}
}

func TestTheImagesHealthCheckAndTheCapOfALog(t *testing.T) {
	needsReal(t)
	f := newFixture(t, "")
	f.Write("image/Containerfile", f.own("FROM localhost/@:1\nHEALTHCHECK CMD test -z \"$SICK\"\n"))
	f.cli("build", "-q", "--format=docker", "-t", f.own("localhost/@:checked"), f.Path("image"))
	const chatter = `command: [sh, -c, "trap exit TERM; i=0; while test $i -lt 3000; do echo line $i; i=$((i+1)); done; touch /tmp/done; sleep 86400 & wait"]`
	f.topology(app("web", `image: "localhost/@:checked", health: {image: true}`), app("unchecked", `image: "localhost/@:1", `+"health: {image: true}"),
		app("chatty", "logs: {maxSize: 16k}, health: {command: [test, -e, /tmp/done]}, "+chatter))
	f.apply()
	harness.Eventually(t, "the last line is there", func() bool { return strings.Contains(f.cli("logs", f.own("@-chatty")), "line 2999") })
	if info, err := os.Stat(f.inspect("chatty").HostConfig.LogConfig.Path); err != nil || info.Size() > 16<<10 {
		t.Error(info, err)
	}
	harness.Contains(t, f.inspect("web").HostConfig.LogConfig.Size, "52.43MB")
	f.topology(app("web", `image: "localhost/@:checked", env: {SICK: 1}, health: {image: true, timeout: 500ms}`))
	f.manager(1, "apply t.yaml", "it is not ready after 500ms")
	f.topology(app("web", "devices: [example.org/gpu=all]"))
	f.manager(1, "apply t.yaml", "unresolvable CDI devices example.org/gpu=all")
}
