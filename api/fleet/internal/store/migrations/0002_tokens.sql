-- Both tables outlast an agent, so they hold its id only as a hash.

CREATE TABLE fleet_tokens (
    id         text PRIMARY KEY,
    role       text NOT NULL,
    agent_hash text, -- in hex
    name       text NOT NULL,
    issued_at  timestamptz NOT NULL, -- the year 1 if the token does not say
    expires_at timestamptz NOT NULL
);

CREATE TABLE fleet_revocations (
    basis      text NOT NULL, -- id, name, agent or session
    value      text NOT NULL,
    revoked_at timestamptz NOT NULL,
    until      timestamptz,
    PRIMARY KEY (basis, value)
);
