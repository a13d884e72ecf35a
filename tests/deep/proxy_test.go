package deep

import (
	"strings"
	"testing"

	"mothership/tests/harness"
)

const frontTopology = `desiredState: {namespace: deep, name: front}
nodes:
  data: {type: "container:volume", spec: {name: front-data}}
  web:
    type: container:app
    spec:
      name: front-web
      image: localhost/front:1
      command: [/busybox, sh, -c, "trap exit TERM; echo first >/data/index.html; /busybox httpd -f -p 8080 -h /data & wait"]
      health: {tcp: 8080, timeout: 5m}
      volumeMounts: {front-data: /data}
`

// Caddy is root's and takes port 443. The user tappaas steers it from a login, from the update's sandbox and from the watcher.
func TestProxyUnderTheUnits(t *testing.T) {
	m := boot(t)
	m.sh(`cd $(mktemp -d); cp -L ${BUSYBOX:-/usr/bin/busybox} busybox; tar -c . | podman import - localhost/front:1
		cp -L ${CADDY:-/job/caddy} caddy; cp -L --parents /lib*/ld-linux-*.so.? . || true
		tar -c . | podman import --change 'ENV PATH=/' - localhost/caddy:2`)
	m.write("/etc/tappaas/mothership.toml", settings+"[proxy]\nimage = 'localhost/caddy:2'\n")
	m.write(home+"/front/front.json", `{"version": "1", "dependsOn": ["podman:topology"]}`)
	m.write(home+"/front/topology.yaml", frontTopology)
	m.write(home+"/front/test.sh", "#!/bin/sh\ncurl -fsS --cacert ~/root.pem $TAPPAAS_URL || exit 2\n")
	m.sh("chmod +x " + home + "/front/test.sh; chown -R tappaas: " + home + "/front")
	m.user("cd ~/front; mothership add front --domain front.example.org; mothership proxy root >~/root.pem")
	const visit = "curl -fsS --cacert " + home + "/root.pem --resolve front.example.org:443:127.0.0.1 https://front.example.org"
	m.await(visit + " | grep -q first")
	harness.Contains(t, m.try("setpriv --reuid tappaas-portal --clear-groups ls "+config+"/.state/proxy/admin").Stderr, "denied")

	m.write(home+"/front/topology.yaml", strings.Replace(frontTopology, "first", "second", 1))
	m.update(0)
	m.equal("the page", m.sh(visit), "second")

	// As after a reboot: nothing runs, and the app gets another address.
	m.sh("systemctl stop podman-controller-watch; podman stop front-web mothership-proxy; systemctl start podman-controller-watch")
	m.await(visit + " | grep -q second")

	m.user("module-manager delete front --remove --yes; container-manager remove mothership-proxy")
	m.write("/etc/tappaas/mothership.toml", settings)
}
