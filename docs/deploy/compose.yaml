# One child's tutor: ENGINE_IMAGE=... AGENT_IMAGE=... docker compose up --build
name: tutor-mia

x-confined: &confined
  network_mode: service:network
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Holds the shared localhost, so that any of the others can restart alone.
  network:
    image: busybox:stable
    command: [sleep, infinity]
    init: true
    user: "65534:65534"
    restart: unless-stopped
    ports: ["127.0.0.1:7411:7411"]

  substrate:
    <<: *confined
    build: {context: ../.., dockerfile: docs/deploy/Dockerfile}
    command:
      - serve
      - --config=/etc/substrate/substrate.yaml
      - --agent=mia
      - --identity=/etc/substrate/identity.yaml
      - --memory=/workspace/.learner
      - --engine-token-file=/run/substrate/engine.token
      - --listen=unix:/run/substrate/api.sock
      - --gateway=unix:/run/substrate/gateway.sock
      - --listen=0.0.0.0:7411
      - --allow-plain-http # The port is published on the host's loopback alone.
    read_only: true
    tmpfs: ["/tmp:mode=1777"] # for import and serve --check
    stop_grace_period: 30s
    volumes:
      - data:/data
      - engine:/run/substrate
      - learner:/workspace/.learner:ro
      - ./settings:/etc/substrate:ro

  # Calls the model through /run/substrate/gateway.sock. It runs none of the agent's commands.
  engine:
    <<: *confined
    image: ${ENGINE_IMAGE:?name your engine's image}
    user: "10001:10001"
    group_add: ["65532"] # which may read the token
    environment:
      SUBSTRATE_AGENT: mia
      SUBSTRATE_URL: unix:/run/substrate/api.sock
      SUBSTRATE_ENGINE_TOKEN_FILE: /run/substrate/engine.token
    depends_on:
      substrate: {condition: service_healthy}
    volumes:
      - engine:/run/substrate:ro

  # The agent's shell and tools. Its image needs a /workspace/.learner that user 10002 owns.
  agent:
    <<: *confined
    image: ${AGENT_IMAGE:?name the image in which the agent's tools run}
    user: "10002:10002"
    volumes:
      - learner:/workspace/.learner

volumes:
  data:
  engine:
  learner:
