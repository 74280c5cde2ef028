# A Riverbed of three nodes, each service in a container of its own. See docs/deploy.md.
#
#   docker compose up --build -d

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
