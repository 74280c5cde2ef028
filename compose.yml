# A Riverbed of three nodes, each service in a container of its own. See docs/deploy.md.
#
#   docker compose up --build -d
#   docker compose --env-file deploy/observe/compose.env up --build -d    with Grafana, Prometheus and Jaeger

services:
  control-1:
    extends: {file: deploy/compose/services.yml, service: control}
    build: . # the one image, which all the others use too
    hostname: control-1
    environment: {WHITEWATER_NODE_ID: node-1}
    volumes: ["control-1:/data"]
  control-2:
    extends: {file: deploy/compose/services.yml, service: control}
    hostname: control-2
    environment: {WHITEWATER_NODE_ID: node-2}
    volumes: ["control-2:/data"]
  control-3:
    extends: {file: deploy/compose/services.yml, service: control}
    hostname: control-3
    environment: {WHITEWATER_NODE_ID: node-3}
    volumes: ["control-3:/data"]

  storage-1:
    extends: {file: deploy/compose/services.yml, service: storage}
    hostname: storage-1
    environment: {WHITEWATER_NODE_ID: node-1}
    volumes: ["storage-1:/data"]
  storage-2:
    extends: {file: deploy/compose/services.yml, service: storage}
    hostname: storage-2
    environment: {WHITEWATER_NODE_ID: node-2}
    volumes: ["storage-2:/data"]
  storage-3:
    extends: {file: deploy/compose/services.yml, service: storage}
    hostname: storage-3
    environment: {WHITEWATER_NODE_ID: node-3}
    volumes: ["storage-3:/data"]

  index-1:
    extends: {file: deploy/compose/services.yml, service: index}
    hostname: index-1
    environment: {WHITEWATER_NODE_ID: node-1}
    volumes: ["index-1:/data"]
  index-2:
    extends: {file: deploy/compose/services.yml, service: index}
    hostname: index-2
    environment: {WHITEWATER_NODE_ID: node-2}
    volumes: ["index-2:/data"]
  index-3:
    extends: {file: deploy/compose/services.yml, service: index}
    hostname: index-3
    environment: {WHITEWATER_NODE_ID: node-3}
    volumes: ["index-3:/data"]

  pipes-1:
    extends: {file: deploy/compose/services.yml, service: pipes}
    hostname: pipes-1
    environment: {WHITEWATER_NODE_ID: node-1}

  gateway-1:
    extends: {file: deploy/compose/services.yml, service: gateway}
    hostname: gateway-1
    environment: {WHITEWATER_NODE_ID: node-1}
    ports: ["127.0.0.1:${WHITEWATER_PORT_1:-7071}:7070"]
  gateway-2:
    extends: {file: deploy/compose/services.yml, service: gateway}
    hostname: gateway-2
    environment: {WHITEWATER_NODE_ID: node-2}
    ports: ["127.0.0.1:${WHITEWATER_PORT_2:-7072}:7070"]
  gateway-3:
    extends: {file: deploy/compose/services.yml, service: gateway}
    hostname: gateway-3
    environment: {WHITEWATER_NODE_ID: node-3}
    ports: ["127.0.0.1:${WHITEWATER_PORT_3:-7073}:7070"]

  # The observe profile. None of the three asks for a login.
  prometheus: &observer
    profiles: [observe]
    networks: [mesh, edge]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    image: prom/prometheus:v2.42.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/observe:/etc/prometheus:ro", "prometheus:/prometheus"]
  grafana:
    <<: *observer
    networks: [edge]
    image: grafana/grafana:11.6.0
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./deploy/observe/grafana:/etc/grafana/provisioning:ro"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor # the least that may explore traces
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/riverbed.json
  jaeger:
    <<: *observer
    image: jaegertracing/jaeger:2.12.0
    ports: ["127.0.0.1:16686:16686"]
    volumes: [] # it keeps its traces in memory

networks:
  mesh: {internal: true}
  edge: {}

volumes:
  control-1: {}
  control-2: {}
  control-3: {}
  storage-1: {}
  storage-2: {}
  storage-3: {}
  index-1: {}
  index-2: {}
  index-3: {}
  prometheus: {}
