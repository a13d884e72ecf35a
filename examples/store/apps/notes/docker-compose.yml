services:
  notes:
    image: registry.example/notes:1.4
    environment:
      ADMIN: ${ADMIN_EMAIL}
      SESSION_KEY: ${SESSION_KEY}
      URL: ${APP_PROTOCOL}://${APP_DOMAIN}
    volumes:
      - ${APP_DATA_DIR}/data/notes:/data
    x-runtipi:
      is_main: true
      internal_port: 8080
