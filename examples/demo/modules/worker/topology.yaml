desiredState: {namespace: demo, name: worker}
nodes:
  net:
    type: container:network
    spec: {name: "mothership-demo-${var.site}"}
  worker:
    type: container:app
    dependsOn: [net]
    spec:
      name: mothership-demo-${var.site}
      image: localhost/mothership-demo:1
      env:
        VERSION: ${var.version}
        CRASH_AFTER: ${var.crashAfter:-never}
