# Temporal on PostgreSQL, with Conclave workers.
#
#   docker compose up --detach --build --scale worker=3
#   TEMPORAL_ADDRESS=127.0.0.1:7233 conclave council "Should we split the monolith?"
#
# Temporal asks for no login here, and whoever reaches it can spend the
# workers' provider keys. That is why every port is on loopback.
name: conclave

x-database-password: &database-password ${POSTGRES_PASSWORD:-temporal}
x-namespace: &namespace ${TEMPORAL_NAMESPACE:-default}

# Keep this tag equal to the server's: the image carries the server's schema.
x-setup-job: &setup-job
  image: temporalio/admin-tools:1.32.4
  restart: on-failure:5
  volumes:
    - ./deploy/setup:/setup:ro

x-probe: &probe
  interval: 5s
  timeout: 3s
  retries: 12
  start_period: 60s

services:
  postgres:
    image: postgres:16.10
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes:
      - history:/var/lib/postgresql/data
    healthcheck:
      <<: *probe
      # Over TCP, because the first start briefly runs a server on the Unix socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]

  schema:
    <<: *setup-job
    command: [sh, /setup/schema.sh]
    environment:
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *database-password
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.32.4
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/settings.yaml
    volumes:
      - ./deploy/temporal.yaml:/etc/temporal/settings.yaml:ro
    ports:
      - 127.0.0.1:${CONCLAVE_TEMPORAL_PORT:-7233}:7233
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
    depends_on:
      schema: {condition: service_completed_successfully}

  namespace:
    <<: *setup-job
    command: [sh, /setup/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: *namespace
      # Temporal deletes a finished run after this long. The default is 100 years.
      RETENTION: ${CONCLAVE_RETENTION:-876000h}
    depends_on:
      temporal: {condition: service_healthy}

  ui:
    image: temporalio/ui:2.56.4
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: *namespace
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
    ports:
      - 127.0.0.1:${CONCLAVE_UI_PORT:-8080}:8080
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8080/healthz"]
    depends_on:
      namespace: {condition: service_completed_successfully}

  # It publishes no port, so that it can be scaled. Each replica serves /healthz
  # and /metrics on port 9464 of the Compose network; the image checks the first.
  worker:
    build: .
    restart: unless-stopped
    init: true
    # Longer than the 60 s that a worker takes to drain.
    stop_grace_period: 75s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: *namespace
      # The shell's own OLLAMA_HOST usually means loopback, which here is the container.
      OLLAMA_HOST: ${CONCLAVE_WORKER_OLLAMA_HOST:-off}
      # The rest take their values from the shell, and are left out when it has none.
      CONCLAVE_CODEC_KEY:
      OLLAMA_MODEL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      OPENAI_MODEL:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      ANTHROPIC_MODEL:
      OPENROUTER_API_KEY:
      OPENROUTER_BASE_URL:
      OPENROUTER_MODEL:
      GROQ_API_KEY:
      GROQ_BASE_URL:
      GROQ_MODEL:
      GOOGLE_API_KEY:
      GOOGLE_BASE_URL:
      GOOGLE_MODEL:
      GEMINI_API_KEY:
      GEMINI_BASE_URL:
      GEMINI_MODEL:
      DEEPSEEK_API_KEY:
      DEEPSEEK_BASE_URL:
      DEEPSEEK_MODEL:
    volumes:
      - ./deploy/worker.yaml:/var/lib/conclave/config.yaml:ro
    extra_hosts:
      - host.docker.internal:host-gateway
    depends_on:
      namespace: {condition: service_completed_successfully}

volumes:
  history:
