desiredState: {namespace: deep, name: stack}
nodes:
  store:
    type: container:app
    spec:
      name: stack-store
      image: localhost/deep:1
      command: [/busybox, sh, -c, "/busybox sleep 2; exec /busybox httpd -f -p 80"]
      stopTimeout: 0
      health: {tcp: 80, timeout: 5m}
  web:
    type: container:app
    dependsOn: [store]
    spec:
      name: stack-web
      image: localhost/deep:1
      command: [/busybox, sleep, "100001"]
      stopTimeout: 0
