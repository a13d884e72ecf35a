desiredState: {namespace: deep, name: private}
nodes:
  app:
    type: container:app
    spec:
      name: private-app
      image: 127.0.0.1:5001/private:1
      command: [/busybox, sleep, "100000"]
      stopTimeout: 0
