# nginx with TLS, replicas of handcue, and PostgreSQL. docs/deploying.md has the steps.
name: handcue

x-service: &service
  restart: unless-stopped
  read_only: true
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates

services:
  nginx:
    <<: *service
    image: nginx:1.28-alpine
    ports: ["${HTTPS_PORT:-443}:8443"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/nginx/tls:ro
    tmpfs: [/tmp]
    ulimits:
      nofile: 20000
    networks: [front]
    depends_on:
      handcue:
        condition: service_healthy

  handcue:
    <<: *service
    build: ..
    deploy:
      replicas: ${REPLICAS:-2}
    environment:
      HANDCUE_API_KEY: ${HANDCUE_API_KEY:?set it in deploy/.env}
      HANDCUE_RECOGNITION_KEY: ${HANDCUE_RECOGNITION_KEY:-}
      HANDCUE_ALLOW_ORIGIN: ${HANDCUE_ALLOW_ORIGIN:-}
      HANDCUE_MAX_STREAMS: ${HANDCUE_MAX_STREAMS:-}
      HANDCUE_STORE: postgresql://handcue@postgres/handcue
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      # No port is published, so requests come by way of nginx, which sets these headers itself.
      FORWARDED_ALLOW_IPS: "*"
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 20s
    networks: [front, store]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    <<: *service
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: handcue
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["sets:/var/lib/postgresql/data"]
    tmpfs: [/tmp, /run/postgresql]
    healthcheck:
      # Over TCP, which stays closed while the database is first being made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=handcue]
      interval: 5s
      start_period: 60s
    networks: [store]

networks:
  front:
  store:
    internal: true

volumes:
  sets:
