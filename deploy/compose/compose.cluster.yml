# A Riverbed whose services scale freely, with its gateways on random host ports. `whitewater cluster` drives it.
#
#   docker compose -f deploy/compose/compose.cluster.yml up --build -d --scale storage=5 --scale gateway=2
#
# Scale storage and index down only with `whitewater cluster scale`, which drains them first. An `up` without
# --scale goes back to the numbers here. Each container has an anonymous volume, so `down` ends the Riverbed.

# One DNS name stands for all the voters, and is all that the other services are told.
x-voter: &voter
  mesh: {aliases: [control]}
x-seed: &seed
  WHITEWATER_CONTROL_NODES: control:7100

services:
  control-1:
    extends: {file: services.yml, service: control}
    build: ../.. # the one image, which all the others use too
    environment: {WHITEWATER_NODE_ID: node-1}
    networks: *voter
    volumes: [/data]
  control-2:
    extends: {file: services.yml, service: control}
    environment: {WHITEWATER_NODE_ID: node-2}
    networks: *voter
    volumes: [/data]
  control-3:
    extends: {file: services.yml, service: control}
    environment: {WHITEWATER_NODE_ID: node-3}
    networks: *voter
    volumes: [/data]

  storage:
    extends: {file: services.yml, service: storage}
    environment: *seed
    scale: 3
    volumes: [/data]

  index:
    extends: {file: services.yml, service: index}
    environment: *seed
    scale: 3
    volumes: [/data]

  pipes:
    extends: {file: services.yml, service: pipes}
    environment: *seed

  gateway:
    extends: {file: services.yml, service: gateway}
    environment: *seed
    scale: 2
    ports: ["127.0.0.1::7070"]

  # The only container with the Docker socket, which is as good as root on the host.
  autoscaler:
    extends: {file: services.yml, service: autoscaler}
    profiles: [autoscale]
    user: "0"
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
    environment:
      <<: *seed
      WHITEWATER_DRIVER: compose
      WHITEWATER_PROJECT: ${COMPOSE_PROJECT_NAME:-compose}

networks:
  mesh: {internal: true}
  edge: {}
