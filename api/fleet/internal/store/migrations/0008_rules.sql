-- Rulebooks without their patterns, by a hash of what is stored here.
CREATE TABLE fleet_rulebooks (
    key  text PRIMARY KEY,
    book json NOT NULL
);

-- The key of the rulebook in force. It is empty for a sidecar that is too old to ship one.
ALTER TABLE fleet_logs ADD COLUMN rulebook text NOT NULL DEFAULT '';

-- What read the day's turns, and how often each rule fired on them. It holds no words.
ALTER TABLE agent_days ADD COLUMN rules json;
