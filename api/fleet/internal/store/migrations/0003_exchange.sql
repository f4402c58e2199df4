-- What passes between a sidecar and the fleet outside its shipments. Each table names
-- the log and the copy of the agent, so that an erasure finds its rows.

CREATE TABLE fleet_incidents (
    id        text PRIMARY KEY,
    origin    text NOT NULL, -- the log that last reported it
    agent_id  text NOT NULL,
    pseudonym uuid NOT NULL,
    kind      text NOT NULL,
    state     text NOT NULL,
    opened_at timestamptz NOT NULL,
    rank      bigint NOT NULL, -- orders those that opened together
    facts     json NOT NULL,
    quotes    json,
    note      text,
    reminders integer NOT NULL DEFAULT 0,
    told_at   timestamptz -- of its last notice; NULL if it gets none
);
CREATE INDEX fleet_incidents_newest ON fleet_incidents (opened_at, rank);
CREATE INDEX fleet_incidents_open ON fleet_incidents (origin) WHERE state = 'open';
CREATE INDEX fleet_incidents_agent ON fleet_incidents (agent_id);
CREATE INDEX fleet_incidents_origin ON fleet_incidents (origin);

-- What a sidecar has yet to do.
CREATE TABLE fleet_orders (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    origin    text NOT NULL,
    agent_id  text NOT NULL,
    pseudonym uuid NOT NULL,
    kind      text NOT NULL,
    subject   text NOT NULL,
    body      json NOT NULL,
    writer    json NOT NULL
);
CREATE INDEX fleet_orders_origin ON fleet_orders (origin);
CREATE INDEX fleet_orders_agent ON fleet_orders (agent_id);

-- The webhook's outbox. A row stays for a while after its delivery, so that a repeat is known.
CREATE TABLE fleet_notices (
    id           text PRIMARY KEY,
    place        bigint GENERATED ALWAYS AS IDENTITY,
    origin       text NOT NULL,
    agent_id     text NOT NULL,
    pseudonym    uuid NOT NULL,
    thread       text NOT NULL,
    body         json NOT NULL,
    state        text NOT NULL DEFAULT 'waiting', -- or failing, delivered or set_aside
    since        timestamptz NOT NULL,            -- when it came to that state
    refused_at   timestamptz,                     -- for one that is set aside: its last refusal, or NULL if that was final
    server       text NOT NULL DEFAULT '',        -- the one that is delivering it
    leased_until timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX fleet_notices_owed ON fleet_notices (thread, place) WHERE state <> 'delivered';
CREATE INDEX fleet_notices_agent ON fleet_notices (agent_id);
CREATE INDEX fleet_notices_origin ON fleet_notices (origin);

ALTER TABLE agent_score_summary ADD COLUMN checked_by jsonb;
