desiredState: {namespace: deep, name: ledger}
nodes:
  data: {type: "container:volume", spec: {name: ledger-data}}
  app:
    type: container:app
    spec:
      name: ledger-app
      image: localhost/ledger:1
      command: [/busybox, sh, -c, "/busybox true; exec /busybox sleep 100000"]
      volumeMounts: {ledger-data: /data}
      stopTimeout: 0
