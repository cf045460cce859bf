# One server and two workers on one Postgres, with the blobs in a shared volume.
#   POSTGRES_PASSWORD=... docker compose --file docker/compose.yaml up --detach
name: meltwatch

x-meltwatch: &meltwatch
  image: meltwatch:cpu
  environment:
    MELTWATCH_DATABASE_URL: postgres://meltwatch@postgres/meltwatch
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for Postgres}
    MELTWATCH_BLOBS: /var/lib/meltwatch/blobs
  volumes:
    - data:/var/lib/meltwatch
  restart: unless-stopped
  # Requests in flight get 20 s.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *meltwatch
  command: [worker]
  pull_policy: never
  depends_on:
    server:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: meltwatch
      POSTGRES_PASSWORD: *password
      POSTGRES_INITDB_ARGS: --data-checksums
    command: [postgres, --max_connections=200, --jit=off]
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=meltwatch]
      interval: 5s
      retries: 20

  server:
    <<: *meltwatch
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
    command: [serve, --workers=0]
    ports:
      # Plain HTTP: reach it from other machines through a proxy with TLS.
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]
      interval: 5s
      start_period: 5m

  worker:
    <<: *worker
    deploy:
      replicas: 2

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: meltwatch:cuda
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cuda
    command: [worker, --workers=1]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  data:
  postgres:
