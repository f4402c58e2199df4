-- The verdict of the agent's last sync, or JSON's null if its sidecar gives none.
ALTER TABLE fleet_agents ADD COLUMN verdict json NOT NULL DEFAULT 'null';

ALTER TABLE agent_score_summary ADD COLUMN week_trend text CHECK (week_trend IN ('up', 'down', 'flat'));
