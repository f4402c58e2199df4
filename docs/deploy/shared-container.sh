#!/bin/bash
# The entry point of a container that the engine and the agent share. It starts as root:
#   SUBSTRATE_AGENT=mia shared-container.sh node engine.js
# README.md lists the users that the image needs.
set -euo pipefail
: "${SUBSTRATE_AGENT:?name the agent}" "${1:?give the command that runs the engine}"

install -d -o substrate -g substrate -m 700 /data
install -d -o substrate -g engine -m 2750 /run/substrate # The token takes the folder's group.
# The agent may write inside its folder, but cannot swap it for a link that root would follow here.
install -d -o root -g root -m 755 /workspace
install -d -o agent -g substrate -m 2750 /workspace/.learner

export SUBSTRATE_URL=unix:/run/substrate/api.sock SUBSTRATE_ENGINE_TOKEN_FILE=/run/substrate/engine.token

stop() { # the engine first, so that it can report its last turn
  for job in ${engine:-} ${daemon:-}; do
    if kill "$job" 2>/dev/null; then wait "$job" || true; fi
  done
}
trap stop EXIT
trap exit TERM INT # As process 1, the shell would otherwise ignore them.

setpriv --reuid substrate --regid substrate --clear-groups --no-new-privs \
  substrate serve --data /data/substrate --config /etc/substrate/substrate.yaml --identity /etc/substrate/identity.yaml \
  --agent "$SUBSTRATE_AGENT" --memory /workspace/.learner --engine-token-file "$SUBSTRATE_ENGINE_TOKEN_FILE" \
  --listen "$SUBSTRATE_URL" --listen 127.0.0.1:7411 --gateway unix:/run/substrate/gateway.sock &
daemon=$!
until substrate health >/dev/null 2>&1; do
  kill -0 "$daemon" 2>/dev/null || exit 1
  sleep 0.2
done

setpriv --reuid engine --regid engine --init-groups "$@" &
engine=$!
wait -n # When either ends, the trap stops the other, and the container's supervisor starts both again.
