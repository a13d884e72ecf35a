# yaml-language-server: $schema=../../docs/topology.schema.json
#
# A page that counts its visitors in PostgreSQL. Apply it, then open http://127.0.0.1:8080.
desiredState: {namespace: examples, name: guestbook}
variables:
  image: docker.io/library/postgres:16-alpine # the app uses it too, for its psql
  listen: 127.0.0.1:8080
nodes:
  net:
    type: container:network
    spec: {name: guestbook-net}
  data:
    type: container:volume
    spec: {name: guestbook-data}
  db:
    type: container:database
    dependsOn: [net]
    spec:
      name: guestbook-db
      image: ${var.image}
      databaseName: guestbook
      username: guestbook
      password: {generate: db-password}
      dataVolume: guestbook-data
  app:
    type: container:app
    dependsOn: [net, db]
    spec:
      name: guestbook-app
      image: ${var.image}
      user: postgres
      command: [sh, /app/serve.sh]
      files: {/app/serve.sh: serve.sh}
      env:
        PGHOST: guestbook-db
        PGUSER: guestbook
        PGPASSWORD: {generate: db-password}
      ports: {8080: "${var.listen}"} # container port: host port
      health:
        http: {port: 8080, path: /health}
