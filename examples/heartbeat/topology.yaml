# yaml-language-server: $schema=../../docs/topology.schema.json
desiredState: {namespace: examples, name: heartbeat}
variables:
  image: localhost/heartbeat:1.0 # build.sh makes it
  portalKeys: /home/tappaas/config/.state/portal/jwks.json
  issuer: ""
  audience: ""
  adminRole: zaentrum-admin
nodes:
  data:
    type: container:volume
    spec: {name: heartbeat-data}
  primary:
    type: container:app
    spec:
      name: heartbeat
      image: ${var.image}
      command: [/heartbeat, serve]
      volumeMounts: {heartbeat-data: /data}
      env:
        STORAGE_KEY: {generate: storage-key}
        PORTAL_KEYS: {file: "${var.portalKeys}"}
        OIDC_ISSUER: ${var.issuer}
        OIDC_AUDIENCE: ${var.audience}
        ADMIN_ROLE: ${var.adminRole}
      health:
        http: {port: 8080, path: /.well-known/zaentrum-capability.json}
  worker:
    type: container:app
    spec:
      name: heartbeat-worker
      image: ${var.image}
      command: [/heartbeat, work]
      volumeMounts: {heartbeat-data: /data}
      env:
        STORAGE_KEY: {generate: storage-key}
