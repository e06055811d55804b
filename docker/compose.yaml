# rarecast on Airflow's CeleryExecutor; docs/cluster.md says how to start it.
# tests/cluster runs these same commands, settings and health checks as local processes, which is
# why hosts, ports and paths are variables. No secret has a default.
name: rarecast

x-s3-login: &s3-login
  AWS_ACCESS_KEY_ID: rarecast
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in docker/.env}

x-common: &common
  <<: *s3-login
  HOME: ${SERVICE_HOME:-/tmp}
  USER: rarecast
  AWS_ENDPOINT_URL: http://${S3_HOST:-s3}:${S3_PORT:-8333}
  AWS_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  DO_NOT_TRACK: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"

x-worker-settings: &worker-settings
  <<: *common
  AIRFLOW_HOME: ${MOUNT:-/workspace}/store/cluster
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__DAGS_FOLDER: ${MOUNT:-/workspace}/dags
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://${API_HOST:-api-server}:${AIRFLOW_PORT:-8080}/execution/
  AIRFLOW__API__BASE_URL: ${AIRFLOW_URL:-http://127.0.0.1:${AIRFLOW_PORT:-8080}}
  AIRFLOW__CELERY__BROKER_URL: &redis redis://:${REDIS_PASSWORD:?set it in docker/.env}@${REDIS_HOST:-redis}:${REDIS_PORT:-6379}/0
  AIRFLOW__CELERY__RESULT_BACKEND: *redis
  # Redis hands a task to a second worker after this, so it must exceed every time_limit.
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "86400"
  AIRFLOW__RARECAST__WORKSPACE: ${MOUNT:-/workspace}
  AIRFLOW__RARECAST__NIGHTLY_POOL: rarecast_nights
  AIRFLOW__RARECAST__TRAINING_QUEUE: gpu
  AIRFLOW__RARECAST__PUSH: "true"
  MLFLOW_TRACKING_URI: http://${MLFLOW_HOST:-mlflow}:${MLFLOW_PORT:-5000}
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?set it in docker/.env}

# Workers reach Airflow's database only through its API.
x-airflow-settings: &airflow-settings
  <<: *worker-settings
  PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set it in docker/.env}
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://rarecast@${POSTGRES_HOST:-postgres}:${POSTGRES_PORT:-5432}/airflow
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?set it in docker/.env}
  AIRFLOW__API__SECRET_KEY: &secret ${SECRET_KEY:?set it in docker/.env}
  AIRFLOW__API_AUTH__JWT_SECRET: *secret
  AIRFLOW__SCHEDULER__BATCH_ASSET_EVENTS: "true"
  # A dead worker's tasks are retried after this many seconds.
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: ${WORKER_TIMEOUT:-120}

x-health: &health {interval: 15s, timeout: 30s, retries: 8, start_period: 60s}

# No image is named: services that build one name at once collide. They still share every layer.
x-rarecast: &rarecast
  build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
  entrypoint: [tini, --]
  user: ${WORKSPACE_OWNER:?set it in docker/.env}
  working_dir: ${MOUNT:-/workspace}
  volumes: ["${WORKSPACE:?set it in docker/.env}:${MOUNT:-/workspace}"]
  environment: *airflow-settings
  restart: unless-stopped
  depends_on:
    init: {condition: service_completed_successfully}

x-worker: &worker
  <<: *rarecast
  environment:
    <<: *worker-settings
    AIRFLOW__DATABASE__CHECK_MIGRATIONS: "false"
  depends_on:
    api-server: {condition: service_healthy}
    mlflow: {condition: service_healthy}

services:
  postgres:
    image: postgres:18.6
    command: [postgres, -h, "${LISTEN:-0.0.0.0}", -p, "${POSTGRES_PORT:-5432}"]
    environment: {POSTGRES_USER: rarecast, POSTGRES_PASSWORD: *postgres-password}
    volumes: [postgres:/var/lib/postgresql]
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "${POSTGRES_PORT:-5432}", -U, rarecast]

  redis:
    image: redis:8.8.0
    command: [redis-server, --bind, "${LISTEN:-0.0.0.0}", --port, "${REDIS_PORT:-6379}", --requirepass, "${REDIS_PASSWORD}"]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD}"}
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, -p, "${REDIS_PORT:-6379}", ping]

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for a login, so only it can be reached from other containers.
    command:
      - server
      - -dir=${S3_FOLDER:-/data}
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=${LISTEN:-0.0.0.0}
      - -s3.port=${S3_PORT:-8333}
      - -s3.port.iceberg=0
    environment: *s3-login
    volumes: [s3:/data]
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:${S3_PORT:-8333}/healthz"]

  init:
    <<: *rarecast
    command: [rarecast, cluster-init]
    environment:
      <<: *airflow-settings
      AIRFLOW_PASSWORD: ${AIRFLOW_PASSWORD:?set it in docker/.env}
      NIGHTS_AT_ONCE: ${NIGHTS_AT_ONCE:-3}
      RARECAST_BUCKET: rarecast
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      s3: {condition: service_healthy}

  mlflow:
    <<: *rarecast
    command:
      - mlflow
      - server
      - --app-name=basic-auth
      - --host=${LISTEN:-0.0.0.0}
      - --port=${MLFLOW_PORT:-5000}
      - --workers=1
      - --allowed-hosts=${MLFLOW_HOST:-mlflow}:*,127.0.0.1:*,localhost:*
      - --backend-store-uri=postgresql+psycopg://rarecast@${POSTGRES_HOST:-postgres}:${POSTGRES_PORT:-5432}/mlflow
      - --artifacts-destination=s3://rarecast/mlflow
    environment:
      <<: *common
      PGPASSWORD: *postgres-password
      MLFLOW_AUTH_CONFIG_PATH: ${MOUNT:-/workspace}/store/cluster/mlflow_auth.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD}
      MLFLOW_FLASK_SERVER_SECRET_KEY: *secret
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:${MLFLOW_PORT:-5000}"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:${MLFLOW_PORT:-5000}/health"]

  api-server:
    <<: *rarecast
    command: [airflow, api-server, --host, "${LISTEN:-0.0.0.0}", --port, "${AIRFLOW_PORT:-8080}"]
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:${AIRFLOW_PORT:-8080}"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:${AIRFLOW_PORT:-8080}/api/v2/monitor/health"]

  # Logs are on the shared volume, so nothing serves them.
  scheduler:
    <<: *rarecast
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *rarecast
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  triggerer:
    <<: *rarecast
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --local]

  # It has more slots than NIGHTS_AT_ONCE, so that the watch always finds one.
  worker:
    <<: *worker
    command:
      - sh
      - -c
      - &start-worker >-
        rm -f "$$HOME/$$0.pid" && exec airflow celery worker --skip-serve-logs
        --celery-hostname "$$0@%h" --pid "$$HOME/$$0.pid" --queues "$$1" --concurrency "$$2"
      - worker
      - ${WORKER_QUEUES:-default,gpu}
      - ${WORKER_SLOTS:-5}
    healthcheck:
      <<: *health
      test:
        - CMD
        - sh
        - -c
        - &ping-worker >-
          celery --app airflow.providers.celery.executors.celery_executor.app
          inspect ping --destination "$$0@$$(uname -n)"
        - worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    gpus: all
    command: [sh, -c, *start-worker, gpu-worker, gpu, "${GPU_WORKER_SLOTS:-1}"]
    healthcheck:
      <<: *health
      test: [CMD, sh, -c, *ping-worker, gpu-worker]

volumes:
  postgres:
  s3:
