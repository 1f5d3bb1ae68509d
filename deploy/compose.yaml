# PostgreSQL, two replicas behind a proxy, and a training worker. docs/containers.md says how to run it.
name: mergebook

x-mergebook: &mergebook
  build: ..
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    database: { condition: service_healthy }

x-database-url: &database-url
  MERGEBOOK_DATABASE_URL: postgresql://mergebook@database/mergebook
  # Apart from the URL, where special characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mergebook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mergebook]
      interval: 2s
      retries: 30

  api:
    <<: *mergebook
    command: [serve, --trainers, "0", --workers, "2"]
    environment:
      <<: *database-url
      MERGEBOOK_ADMIN_KEY: ${MERGEBOOK_ADMIN_KEY:?Set MERGEBOOK_ADMIN_KEY}
    deploy: { replicas: 2 }

  worker:
    <<: *mergebook
    command: [worker]
    environment: *database-url
    healthcheck: { disable: true }

  proxy:
    image: nginx:1.28-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    depends_on:
      api: { condition: service_healthy }

volumes:
  database:
