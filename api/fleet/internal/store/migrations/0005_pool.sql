-- How a child did on an item or a set of skills in one day. The fleet knows those only by hash.
CREATE TABLE agent_topics (
    agent_id  text NOT NULL,
    day       date NOT NULL,
    topic     bigint NOT NULL,
    points    integer NOT NULL, -- credit, in hundredths
    n         integer NOT NULL,
    pseudonym uuid NOT NULL,
    PRIMARY KEY (agent_id, day, topic)
);
CREATE INDEX agent_topics_topic ON agent_topics (topic, day);

-- An agent's accuracy in the four weeks that end with a day, allowing for the material, as last shipped on that day.
CREATE TABLE agent_adjustments (
    agent_id         text NOT NULL,
    day              date NOT NULL,
    sums             double precision[] NOT NULL,
    trials           integer[] NOT NULL,
    new_share        double precision NOT NULL,
    material_changed boolean NOT NULL,
    pseudonym        uuid NOT NULL,
    PRIMARY KEY (agent_id, day)
);
CREATE INDEX agent_adjustments_day ON agent_adjustments (day);
