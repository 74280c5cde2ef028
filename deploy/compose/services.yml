# What the instances of each service have in common. ../../compose.yml and compose.cluster.yml extend these.
#
# Both stacks are for development. Their default secret and key are public, so they publish on loopback only.

x-environment: &environment
  WHITEWATER_CONTROL_NODES: node-1=control-1:7100,node-2=control-2:7100,node-3=control-3:7100
  WHITEWATER_CLUSTER_SECRET: ${WHITEWATER_CLUSTER_SECRET:-whitewater-local-development-cluster-secret}
  WHITEWATER_ACCEPTED_CLUSTER_SECRET: ${WHITEWATER_ACCEPTED_CLUSTER_SECRET:-}
  WHITEWATER_LOG_LEVEL: ${WHITEWATER_LOG_LEVEL:-info}
  # deploy/observe/prometheus.yml has it too. No port that it opens is published.
  WHITEWATER_METRICS_KEY: whitewater-local-development-metrics-key
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
  OTEL_TRACES_SAMPLER: ${OTEL_TRACES_SAMPLER:-parentbased_traceidratio}
  OTEL_TRACES_SAMPLER_ARG: ${OTEL_TRACES_SAMPLER_ARG:-0.01}

x-member: &member
  image: ${WHITEWATER_IMAGE:-whitewater:dev}
  environment: *environment
  networks: [mesh]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck: # the image says what to run
    interval: ${WHITEWATER_HEALTH_INTERVAL:-5s}
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

services:
  control:
    <<: *member
    command: [control, --bind-host, 0.0.0.0]

  storage:
    <<: *member
    command: [storage]

  index:
    <<: *member
    command: [index]

  pipes:
    <<: *member
    command: [pipes]

  autoscaler:
    <<: *member
    command: [autoscaler]

  gateway:
    <<: *member
    command: [gateway]
    networks: [mesh, edge]
    environment:
      <<: *environment
      # The first that is not empty is the key, so the default goes on the second.
      WHITEWATER_ADMIN_API_KEY: ${WHITEWATER_ADMIN_API_KEY:-}
      FINNSTREAM_ADMIN_API_KEY: ${FINNSTREAM_ADMIN_API_KEY:-whitewater-local-development-admin-key}
      WHITEWATER_OPEN_ROUTES: ${WHITEWATER_OPEN_ROUTES:-true}
      # The port is published on loopback only. There, a list of names keeps web pages out.
      WHITEWATER_PLAIN_HTTP: "true"
      WHITEWATER_ALLOWED_HOSTS: ${WHITEWATER_ALLOWED_HOSTS:-localhost}
      WHITEWATER_ENDPOINTS: 127.0.0.1:7070 # for wwctl, run in the container
