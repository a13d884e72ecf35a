package kubernetes

import (
	"strings"
	"testing"

	"mothership/tests/portaltest"
)

// foreignAddon serves its manifest, and answers any other request with that request's Authorization.
const foreignAddon = `
apiVersion: v1
kind: ConfigMap
metadata: {name: sample}
data:
  serve: |
    read -r _ path _
    while read -r name value && [ -n "$value" ]; do [ "$name" != Authorization: ] || body=$value; done
    case $path in /.well-known/*) body='{"service": "sample", "setup": {"path": "/setup", "sections": [{"key": "a"}]}, "components": [
      {"name": "api", "workload": "sample", "role": "primary"}, {"name": "worker", "workload": "worker", "role": "required"}]}' ;; esac
    printf 'HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s' ${#body} "$body"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sample}
spec:
  selector: {matchLabels: {app: sample}}
  template:
    metadata: {labels: {app: sample}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: script, configMap: {name: sample}}]
      containers:
        - {name: api, image: "localhost/box:1", command: [nc, -ll, -p, "8080", -e, sh, /script/serve], volumeMounts: [{name: script, mountPath: /script}]}
`

func TestAnAddonThatKubectlHasDeployedIsInThePortal(t *testing.T) {
	t.Parallel()
	c := withNodes(t)
	c.Write("addon.yaml", foreignAddon)
	c.kubectl("apply -f addon.yaml")
	c.kubectl("expose deployment sample --port 80 --target-port 8080")
	c.kubectl("create deployment worker --image localhost/box:1")
	c.Start("podman-controller", "watch")
	p := portaltest.Serve(c.Site, "")
	install := `POST /addons {"proxyUrl": "http://sample.` + c.namespace + `.svc"}`
	c.await("it is installed", func() bool { return p.Send(install).Status == 200 })
	shows := func(text string) {
		t.Helper()
		c.await("the portal shows "+text, func() bool { return strings.Contains(p.Want(200, "GET /addons"), text) })
	}
	shows("2/2 running")
	p.Want(200, "GET /apps/sample/setup", "Bearer ")
	c.kubectl("scale deployment worker --replicas 0")
	shows(`"stopped"`)
	c.kubectl("delete rolebinding mothership")
	shows("2 declared · unknown")
}
