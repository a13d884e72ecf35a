desiredState: {namespace: demo, name: worker}
nodes:
  net:
    type: container:network
    spec: {name: "mothership-demo-${var.site}"}
  orders:
    type: container:volume
    spec: {name: "mothership-demo-${var.site}"}
  worker:
    type: container:app
    dependsOn: [net, orders]
    spec:
      name: mothership-demo-${var.site}
      image: localhost/mothership-demo:1
      volumeMounts: {/data: "mothership-demo-${var.site}"}
      env:
        DELETE_ORDERS: ${var.deleteOrders:-no}
        VERSION: ${var.version}
        CRASH_AFTER: ${var.crashAfter:-never}
