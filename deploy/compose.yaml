# The whole stack on one machine. docs/operate/containers.md says how to start it.
name: snowsift

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  SNOWSIFT_TOKEN_FILE: /etc/snowsift/token/token
  SNOWSIFT_MTLS_FOLDER: /etc/snowsift/mtls
  SNOWSIFT_LISTEN: 0.0.0.0:50051
  SNOWSIFT_HEALTH_LISTEN: 127.0.0.1:8081
  SNOWSIFT_METRICS_LISTEN: 0.0.0.0:9090
  SNOWSIFT_LOG_LEVEL: INFO
  SNOWSIFT_LOG_FORMAT: json
  SNOWSIFT_ADDRESSES: >-
    {"ocr": "ocr:50051", "segmentation": "segmentation:50051", "embedding": "embedding:50051",
    "corpus": "corpus:50051", "search": "search:50051", "snowball": "snowball:50051",
    "training": "training:50051", "inference": "inference:50051", "gwas": "gwas:50051"}
  SNOWSIFT_DATABASE_URL: postgresql://snowsift:${STORE_PASSWORD:?Run snowsift make-secrets, and give its secrets.env to --env-file}@postgres/snowsift
  SNOWSIFT_BLOB_URL: s3://snowsift:${STORE_PASSWORD}@snowsift?endpoint=http://s3:8333&region=us-east-1
  SNOWSIFT_SEARCH_URL: elasticsearch+http://elastic:${STORE_PASSWORD}@elasticsearch:9200
  SNOWSIFT_BROKER_URL: redis://:${STORE_PASSWORD}@redis:6379/0
  SNOWSIFT_INTAKE_URL: redis://:${INTAKE_PASSWORD}@intake-redis:6379/0
  SNOWSIFT_INBOXES: ${SNOWSIFT_INBOXES:-}
  SNOWSIFT_SUBSCRIPTION_HOSTS: ${SNOWSIFT_SUBSCRIPTION_HOSTS:-}
  SNOWSIFT_KEEP_JOBS_DAYS: ${SNOWSIFT_KEEP_JOBS_DAYS:-}
  SNOWSIFT_KEEP_RECEIPTS_DAYS: ${SNOWSIFT_KEEP_RECEIPTS_DAYS:-}
  SNOWSIFT_KEEP_FEED_DAYS: ${SNOWSIFT_KEEP_FEED_DAYS:-}
  SNOWSIFT_KEEP_ACCESS_LOG_DAYS: ${SNOWSIFT_KEEP_ACCESS_LOG_DAYS:-}

x-build: &build { context: .., dockerfile: docker/Dockerfile }

x-mtls: &mtls ${SECRETS:-../secrets}/mtls:/etc/snowsift/mtls:ro

x-token: &token
  type: bind
  source: ${SECRETS:-../secrets}/token
  target: /etc/snowsift/token
  read_only: true
  bind: { create_host_path: false }

x-process: &process
  <<: *hardened
  image: snowsift/services
  # One service builds each image, since two builds of one name can collide.
  pull_policy: never
  environment: *settings
  volumes: [*mtls, *token, /tmp]
  # The outer one is for the model hub, an OIDC provider, a trace collector and inboxes in buckets.
  networks: [inner, outer]
  stop_grace_period: 30s
  depends_on:
    migrate: { condition: service_completed_successfully }
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import grpc; from grpc_health.v1 import health_pb2 as pb, health_pb2_grpc as rpc;
        stub = rpc.HealthStub(grpc.insecure_channel("127.0.0.1:8081", [("grpc.enable_http_proxy", 0)]));
        raise SystemExit(stub.Check(pb.HealthCheckRequest(), timeout=5).status != 1)
    start_period: 5m

x-with-inboxes: &with-inboxes
  <<: *process
  volumes: [*mtls, *token, /tmp, &inboxes "${INTAKE_FOLDER:-intake}:/intake"]

x-encoder: &encoder
  <<: *process
  image: snowsift/embedding
  volumes: [*mtls, *token, "encoder:/tmp"]

services:
  entry:
    <<: *process
    image: snowsift/entry
    build: { <<: *build, args: { IMAGE: entry } }
    command: [serve, gateway, web]
    environment:
      <<: *settings
      SNOWSIFT_COOKIE_KEY: ${SNOWSIFT_COOKIE_KEY:-}
      SNOWSIFT_TLS_FOLDER: /etc/snowsift/tls
      SNOWSIFT_WEB_LISTEN: 0.0.0.0:8051
      SNOWSIFT_WEB_URL: ${SNOWSIFT_WEB_URL:-https://localhost:8051}
      SNOWSIFT_MLLP_LISTEN: ${SNOWSIFT_MLLP_SENDERS:+0.0.0.0:2575}
      SNOWSIFT_MLLP_SENDERS: ${SNOWSIFT_MLLP_SENDERS:-}
      SNOWSIFT_MLLP_CLIENT_CA: ${SNOWSIFT_MLLP_CLIENT_CA:-}
    volumes: [*mtls, *token, /tmp, "${SECRETS:-../secrets}/tls:/etc/snowsift/tls:ro"]
    ports:
      - ${PUBLISH_ON:-127.0.0.1}:8051:8051
      - ${PUBLISH_ON:-127.0.0.1}:50051:50051
      # Without senders, the usual port stays free for the machine's own interface engine.
      - ${PUBLISH_ON:-127.0.0.1}:${SNOWSIFT_MLLP_SENDERS:+2575}:2575
  ocr:
    <<: *process
    image: snowsift/ocr
    build: { <<: *build, args: { IMAGE: ocr } }
    command: [serve, ocr]
  embedding:
    <<: *encoder
    build: { <<: *build, args: { IMAGE: embedding } }
    command: [serve, embedding]
    environment:
      <<: *settings
      SNOWSIFT_TRITON_URL: ${COMPOSE_PROFILES:+triton-tls:50051}
      SNOWSIFT_TRITON_MTLS: "true"
  segmentation: { <<: *process, command: [serve, segmentation] }
  corpus: { <<: *process, command: [serve, corpus] }
  search: { <<: *process, command: [serve, search] }
  snowball: { <<: *process, command: [serve, snowball] }
  training: { <<: *process, command: [serve, training] }
  inference: { <<: *process, command: [serve, inference] }
  gwas: { <<: *process, command: [serve, gwas] }
  ingest: { <<: *with-inboxes, command: [worker, ingest, --concurrency, "6"] }
  intake: { <<: *with-inboxes, command: [worker, intake, --concurrency, "1"] }
  score: { <<: *process, command: [worker, score, --concurrency, "2"] }
  train:
    <<: *process
    image: snowsift/trainer
    build: { <<: *build, args: { IMAGE: trainer } }
    command: [worker, train, --concurrency, "1"]
  migrate:
    <<: *process
    build: { <<: *build, args: { IMAGE: services } }
    command: [migrate]
    volumes: [*mtls, *token, /tmp, *inboxes, "${BACKUP_FOLDER:-backups}:/backups"]
    restart: "no"
    environment:
      <<: *settings
      SNOWSIFT_ADMIN_TOKEN: ${SNOWSIFT_ADMIN_TOKEN}
      SNOWSIFT_BACKUP_RECIPIENTS: ${SNOWSIFT_BACKUP_RECIPIENTS:-}
      SNOWSIFT_BACKUP_IDENTITY: ${SNOWSIFT_BACKUP_IDENTITY:-}
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }

  triton-repository:
    <<: *encoder
    profiles: [gpu]
    command: [triton-repository, /tmp/models]
    restart: "no"
    healthcheck: { disable: true }
  triton:
    <<: *hardened
    profiles: [gpu]
    image: snowsift/triton
    build: { context: .., dockerfile: docker/triton.Dockerfile }
    command:
      - --model-repository=/tmp/models
      # Triton adds the port to the address, so its socket is /tmp/triton:8001.
      - --grpc-address=unix:/tmp/triton
      - --grpc-port=8001
      - --grpc-max-connection-age=120000
      - --http-address=127.0.0.1
      - --http-port=8081
    volumes: ["encoder:/tmp"]
    networks: [inner]
    shm_size: 1gb
    depends_on:
      triton-repository: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, python3, /opt/snowsift/triton_probe.py, "127.0.0.1:8081"]
      start_period: 5m
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]
  triton-tls:
    <<: *encoder
    profiles: [gpu]
    command: [triton-tls, "/tmp/triton:8001"]
    networks: [inner]
    healthcheck: { disable: true }

  postgres:
    image: postgres:18
    restart: unless-stopped
    # Its error lines can quote a row, and `log` ranks above `error`.
    command: [postgres, --max_connections=300, --log_min_messages=log, --log_min_error_statement=panic]
    environment: { POSTGRES_USER: snowsift, POSTGRES_PASSWORD: "${STORE_PASSWORD}" }
    shm_size: 1gb
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [inner]
    healthcheck: { test: [CMD, pg_isready, --host, 127.0.0.1, --username, snowsift], interval: 5s, retries: 30 }
  redis: &redis
    image: redis:7.2
    restart: unless-stopped
    command: [--appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${STORE_PASSWORD}"]
    volumes: ["redis:/data"]
    networks: [inner]
  # Senders hold this one's password, so it must not carry the internal tasks.
  intake-redis:
    <<: *redis
    command: [--appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${INTAKE_PASSWORD}"]
    volumes: ["intake-redis:/data"]
    networks: [inner, outer]
    ports: ["127.0.0.1:6380:6379"]
  elasticsearch:
    image: elasticsearch:8.19.5
    restart: unless-stopped
    environment:
      discovery.type: single-node
      node.store.allow_mmap: "false"
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ELASTIC_PASSWORD: ${STORE_PASSWORD}
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    networks: [inner]
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    # Its other ports ask for no key. All but S3's own gRPC port stay on the container's loopback.
    command:
      - -logtostderr
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=200
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: { AWS_ACCESS_KEY_ID: snowsift, AWS_SECRET_ACCESS_KEY: "${STORE_PASSWORD}" }
    volumes: ["s3:/data"]
    networks: [inner]

networks:
  inner: { internal: true }
  outer:

volumes:
  backups:
  elasticsearch:
  encoder:
  intake:
  intake-redis:
  postgres:
  redis:
  s3:
