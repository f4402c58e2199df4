-- What an agent ran on a day. A value is empty if it is unknown or there were several,
-- and variant is NULL from a sidecar that is too old to have one.
ALTER TABLE agent_days ADD COLUMN model text, ADD COLUMN variant text, ADD COLUMN instructions text;
