-- When a verdict's turn counts, if that is not the verdict's own time.
ALTER TABLE agent_score_evidence ADD COLUMN turn_time timestamptz;
ALTER TABLE agent_labels ADD COLUMN turn_time timestamptz;
