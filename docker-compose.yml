# The whole system on one machine. `make up` writes the secrets to .env, then starts it.
name: newsprism

x-restricted: &restricted
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true
  tmpfs: [/tmp]
  logging: {driver: local}  # rotates

x-common-environment: &common-environment
  NEWSPRISM_KAFKA: kafka:19092
  NEWSPRISM_DATABASE_URL: postgresql://newsprism@postgres/newsprism
  PGPASSWORD: &database-password ${DATABASE_PASSWORD:?run `make secrets` first}
  NEWSPRISM_QDRANT_URL: http://qdrant:6333
  NEWSPRISM_QDRANT_API_KEY: &qdrant-key ${NEWSPRISM_QDRANT_API_KEY:?run `make secrets` first}
  NEWSPRISM_STATE: /data/state
  NEWSPRISM_THREADS: ${NEWSPRISM_THREADS:-2}  # memory grows with them
  # These hide the lines of .env that belong to Grafana.
  GRAFANA_PASSWORD: ""
  GRAFANA_DATABASE_PASSWORD: ""

# Only the notifier gets the destinations in .env, so the console sends nothing.
x-environment: &environment
  <<: *common-environment
  NEWSPRISM_DESTINATION: ""
  NEWSPRISM_WEBHOOK_URL: ""

x-newsprism: &newsprism
  <<: *restricted
  image: newsprism:local
  pull_policy: never
  init: true
  env_file: [{path: .env, required: false}]  # any NEWSPRISM_* setting
  environment: *environment
  volumes: ["models:/data"]

x-checks: &checks
  interval: 10s
  timeout: 5s
  start_period: 2m

x-service: &service
  <<: *newsprism
  stop_grace_period: 1m  # to finish the batch in progress
  depends_on:
    prepare: {condition: service_completed_successfully}
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}
    qdrant: {condition: service_healthy}

x-stage: &stage
  <<: *service
  networks:
    default: {aliases: [stages]}  # Prometheus finds every replica under this name
  healthcheck: &probes
    <<: *checks
    test:
      - CMD
      - python
      - -c
      - "import urllib.request as r; [r.urlopen(f'http://127.0.0.1:9464/{p}') for p in ('live', 'ready')]"

services:
  # Downloads and builds the encoder and the starter model, once, for all the others.
  prepare:
    <<: *newsprism
    build: {context: ., target: cpu}
    pull_policy: build
    command: [prepare]
    restart: "no"

  embedder: {<<: *stage, command: [serve, embedder], mem_limit: 1536m}
  gate: {<<: *stage, command: [serve, gate], mem_limit: 512m}
  classifier: {<<: *stage, command: [serve, classifier], mem_limit: 512m}
  translator: {<<: *stage, command: [serve, translator], mem_limit: 256m}
  clusterer: {<<: *stage, command: [serve, clusterer], mem_limit: 2g}
  tracker: {<<: *stage, command: [serve, tracker], mem_limit: 2g}

  notifier:
    <<: *service
    command: [notifier]
    environment: *common-environment
    mem_limit: 2g
    healthcheck: *probes

  console:
    <<: *service
    command: [console, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      NEWSPRISM_TOKEN: ${NEWSPRISM_TOKEN:?run `make secrets` first}
    ports: ["127.0.0.1:${CONSOLE_PORT:-8000}:8000"]
    mem_limit: 2g
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/live')"]

  kafka:
    <<: *restricted
    image: apache/kafka:4.1.1
    read_only: false  # it writes its settings and logs beside its code
    tmpfs: []  # its codecs run from /tmp, which Docker's tmpfs forbids
    environment:  # setting any property discards all of the image's defaults
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"  # the services create them, with their partitions
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_HEAP_OPTS: -Xmx512m
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 1m
    healthcheck: {<<: *checks, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/19092"]}

  postgres:
    <<: *restricted
    image: postgres:17.10-bookworm
    user: postgres  # as root, its entry point would need capabilities to change user
    command: [-c, shared_buffers=512MB, -c, max_wal_size=4GB, -c, max_connections=200]
    environment:
      POSTGRES_PASSWORD: *database-password
      GRAFANA_DATABASE_PASSWORD: &grafana-database-password ${GRAFANA_DATABASE_PASSWORD:?run `make secrets` first}
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256m
    ports: ["127.0.0.1:${POSTGRES_PORT:-5433}:5432"]  # 5432 is often taken on the host
    volumes:
      - ./deploy/postgres/init.sql:/docker-entrypoint-initdb.d/init.sql:ro,z
      - postgres:/var/lib/postgresql/data
    stop_grace_period: 1m
    healthcheck: {<<: *checks, test: [CMD, pg_isready, --host=127.0.0.1, --username=newsprism]}

  qdrant:
    <<: *restricted
    image: qdrant/qdrant:v1.19.1-unprivileged
    environment:
      QDRANT__SERVICE__API_KEY: *qdrant-key
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__STORAGE__SNAPSHOTS_PATH: /qdrant/storage/snapshots
      QDRANT_INIT_FILE_PATH: /tmp/initialized
    ports: ["127.0.0.1:${QDRANT_PORT:-6333}:6333"]
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck:  # the image has no curl
      <<: *checks
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333; printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3; head -1 <&3 | grep -q ' 200'

  prometheus:
    <<: *restricted
    image: prom/prometheus:v3.13.1
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro,z", "prometheus:/prometheus"]
    healthcheck: {<<: *checks, test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]}

  grafana:
    <<: *restricted
    image: grafana/grafana:12.4.13
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run `make secrets` first}
      GRAFANA_DATABASE_HOST: postgres:5432
      GRAFANA_DATABASE_PASSWORD: *grafana-database-password
      GRAFANA_DATABASE_SSLMODE: disable
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/grafana/grafana.ini:/etc/grafana/grafana.ini:ro,z
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/datasource.yml:ro,z
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/provider.yml:ro,z
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro,z
      - grafana:/var/lib/grafana
    healthcheck: {<<: *checks, test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]}

volumes:
  models:
  kafka:
  postgres:
  qdrant:
  prometheus:
  grafana:
