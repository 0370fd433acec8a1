# Every service and server on one host. docs/deployment.md says how to start it.
# Passwords have no default, and go into URLs: use letters and digits.
name: nuruk

x-checked: &checked {interval: 10s, timeout: 5s, retries: 6, start_period: 1m}

x-service: &service
  image: nuruk:local
  pull_policy: never # plan builds it for all
  restart: unless-stopped
  init: true
  stop_grace_period: 2m # a local training saves a checkpoint
  environment:
    NURUK_NATS_URL: nats://nuruk:${NATS_PASSWORD:?}@nats-1:4222,nats://nuruk:${NATS_PASSWORD}@nats-2:4222,nats://nuruk:${NATS_PASSWORD}@nats-3:4222
    NURUK_NATS_REPLICAS: "3"
    NURUK_S3_URL: http://nuruk:${S3_PASSWORD:?}@seaweedfs:8333/nuruk?region=us-east-1
    NURUK_CLICKHOUSE_URL: http://nuruk:${CLICKHOUSE_PASSWORD:?}@clickhouse:8123/nuruk
    NURUK_LISTEN: 0.0.0.0:9464
    NURUK_LEASE: ${NURUK_LEASE:-30s}
    NURUK_CACHE: /var/lib/nuruk/cache
    NURUK_HOME: /var/lib/nuruk/home
    NURUK_LLM_API_KEY: ${NURUK_LLM_API_KEY:-}
    NURUK_SECRET_KEY: ${NURUK_SECRET_KEY:-}
    NURUK_WEBHOOK_URL: ${NURUK_WEBHOOK_URL:-}
    NURUK_DASHBOARD_TOKEN: ${NURUK_DASHBOARD_TOKEN:-}
    HF_TOKEN: ${HF_TOKEN:-}
    NURUK_CA_FILE: ${NURUK_CA_FILE:+/etc/nuruk/ca.pem}
    OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
    # For sources. Each is passed on only if it is set.
    HF_ENDPOINT:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_REGION:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
    AWS_ENDPOINT_URL_S3:
  volumes:
    - work:/var/lib/nuruk
    - ${NURUK_CORPORA:-./examples}:/corpora:ro
    - ${NURUK_CA_FILE:-/dev/null}:/etc/nuruk/ca.pem:ro
  healthcheck:
    <<: *checked
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9464/readyz"]
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    seaweedfs: {condition: service_healthy}

x-nats: &nats
  image: nats:2.15.3-alpine
  restart: unless-stopped
  environment: # NATS parses these as it does its file, so they carry their own quotes
    NATS_HOST: '"0.0.0.0"'
    NATS_PASSWORD: '"${NATS_PASSWORD:?}"'
    NATS_PUBLISHER_PASSWORD: '"${NATS_PUBLISHER_PASSWORD:?}"'
    NATS_ROUTES: '["nats://route:${NATS_PASSWORD}@nats-1:6222", "nats://route:${NATS_PASSWORD}@nats-2:6222", "nats://route:${NATS_PASSWORD}@nats-3:6222"]'
    NATS_MONITOR: '"127.0.0.1:8222"'
  healthcheck:
    <<: *checked
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]

services:
  plan: {<<: *service, command: [serve, plan, --allow=/corpora], build: {context: ., dockerfile: deploy/Dockerfile}}
  ingest: {<<: *service, command: [serve, ingest], deploy: {replicas: 2}}
  curate: {<<: *service, command: [serve, curate], deploy: {replicas: 2}}
  translate: {<<: *service, command: [serve, translate]}
  score: {<<: *service, command: [serve, score]}
  classify: {<<: *service, command: [serve, classify]}
  program: {<<: *service, command: [serve, program]}
  rewrite: {<<: *service, command: [serve, rewrite]}
  tokenize: {<<: *service, command: [serve, tokenize], deploy: {replicas: 2}}
  pack: {<<: *service, command: [serve, pack], deploy: {replicas: 2}}
  train-launch: {<<: *service, command: [serve, train-launch], shm_size: 8g} # ranks and loaders pass buffers through it
  eval: {<<: *service, command: [serve, eval]}
  recovery: {<<: *service, command: [serve, recovery]}
  recorder: {<<: *service, command: [serve, recorder]}
  monitor: {<<: *service, command: [serve, monitor, "--exporter=${NURUK_EXPORTERS:-}"], profiles: [monitor]}
  dashboard:
    <<: *service
    command: [dashboard, "--listen=0.0.0.0:7420"]
    ports: ["${NURUK_BIND:-127.0.0.1}:7420:7420"]
    healthcheck:
      <<: *checked
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7420/healthz"]
    profiles: [dashboard]

  nats-1:
    <<: *nats
    command: [--config=/etc/nuruk/nats.conf, --name=nats-1, --store_dir=/data]
    volumes: ["nats-1:/data", "./deploy/nats.conf:/etc/nuruk/nats.conf:ro"]
    ports: ["${NURUK_BIND:-127.0.0.1}:4222:4222"]
  nats-2:
    <<: *nats
    command: [--config=/etc/nuruk/nats.conf, --name=nats-2, --store_dir=/data]
    volumes: ["nats-2:/data", "./deploy/nats.conf:/etc/nuruk/nats.conf:ro"]
    ports: ["${NURUK_BIND:-127.0.0.1}:4223:4222"]
  nats-3:
    <<: *nats
    command: [--config=/etc/nuruk/nats.conf, --name=nats-3, --store_dir=/data]
    volumes: ["nats-3:/data", "./deploy/nats.conf:/etc/nuruk/nats.conf:ro"]
    ports: ["${NURUK_BIND:-127.0.0.1}:4224:4222"]

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only S3 asks for a password, so the master, volume and filer stay inside the container.
    command:
      [server, -dir=/data, -ip=127.0.0.1, -master.peers=none, -master.volumePreallocate=false, -master.volumeSizeLimitMB=1024, -volume.max=0,
       -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment:
      AWS_ACCESS_KEY_ID: nuruk
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?}
    volumes: ["seaweedfs:/data"]
    ports: ["${NURUK_BIND:-127.0.0.1}:8333:8333"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  clickhouse:
    image: clickhouse/clickhouse-server:26.8.36.3
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: nuruk
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?}
    ulimits: {nofile: 262144}
    volumes: ["clickhouse:/var/lib/clickhouse"]
    ports: ["${NURUK_BIND:-127.0.0.1}:8123:8123"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8123/ping"]

  jaeger: # It keeps traces in memory. Its page has no password, so it is never on another address.
    image: jaegertracing/jaeger:2.19.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:13133/status"]

volumes: {work: {}, nats-1: {}, nats-2: {}, nats-3: {}, seaweedfs: {}, clickhouse: {}}
