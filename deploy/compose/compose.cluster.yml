# A Riverbed whose services scale freely, with its gateways on random host ports. `whitewater cluster` drives it.
#
#   docker compose -f deploy/compose/compose.cluster.yml up --build -d --scale storage=5 --scale gateway=2
#
# Scale storage and index down only with `whitewater cluster scale`, which drains them first. An `up` without
# --scale goes back to the numbers here. Each container has an anonymous volume, so `down` ends the Riverbed.

services:
  control-1:
    extends: {file: services.yml, service: control}
    build: ../.. # the one image, which all the others use too
    environment: {WHITEWATER_NODE_ID: node-1}
    volumes: [/data]
  control-2:
    extends: {file: services.yml, service: control}
    environment: {WHITEWATER_NODE_ID: node-2}
    volumes: [/data]
  control-3:
    extends: {file: services.yml, service: control}
    environment: {WHITEWATER_NODE_ID: node-3}
    volumes: [/data]

  storage:
    extends: {file: services.yml, service: storage}
    scale: 3
    volumes: [/data]

  index:
    extends: {file: services.yml, service: index}
    scale: 3
    volumes: [/data]

  pipes:
    extends: {file: services.yml, service: pipes}

  gateway:
    extends: {file: services.yml, service: gateway}
    scale: 2
    ports: ["127.0.0.1::7070"]

  # The only container with the Docker socket, which is as good as root on the host.
  autoscaler:
    extends: {file: services.yml, service: autoscaler}
    profiles: [autoscale]
    user: "0"
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
    environment:
      WHITEWATER_DRIVER: compose
      WHITEWATER_PROJECT: ${COMPOSE_PROJECT_NAME:-compose}

networks:
  mesh: {internal: true}
  edge: {}
