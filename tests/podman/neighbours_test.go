package podman

import (
	"testing"

	"mothership/tests/harness"
)

// An apply lists only its own containers where it can. These are the cases in which it must see the others.

func TestAPortOfAnotherTopologyIsRefusedByName(t *testing.T) {
	f, address := newFixture(t, ""), freePort(t)
	f.Write("other.yaml", f.own("desiredState: {namespace: test, name: @-other}\nnodes:\n  "+app("holder", publish(address))))
	f.manager(0, "apply other.yaml")
	defer f.manager(0, "remove @-other")
	f.topology(app("a", ""))
	f.apply()
	defer f.untouched("a", "holder")()
	f.topology(app("a", publish(address)))
	f.manager(1, "apply t.yaml", "is taken by container @-holder")
}

func TestANetworkThatAForeignContainerIsOnStays(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("a", ""))
	f.apply()
	f.call(`POST /containers/create {"name": "@-guest", "image": "localhost/@:1", "healthLogDestination": "local",
		"netns": {"nsmode": "bridge"}, "Networks": {"@-default": {}}}`)
	defer f.call("DELETE /containers/@-guest?force=true&timeout=0")
	f.topology(`n: {type: "container:network", spec: {name: @-n}}`, app("a", "", "n"))
	f.apply()
	if f.inspect("guest").ID == "" {
		t.Fatal("the foreign container is gone")
	}
	harness.Contains(t, f.call("GET /networks/json"), f.own("@-default"))
}
