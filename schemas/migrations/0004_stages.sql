-- +goose NO TRANSACTION
-- +goose Up
-- A corpus may be scored by several stages. The rows from before that are those of its one.

ALTER TABLE score_log ADD COLUMN IF NOT EXISTS stage LowCardinality(String), MODIFY ORDER BY (run, corpus, shard, position, stage);

CREATE OR REPLACE VIEW scores AS
SELECT * EXCEPT (stage), if(s.stage = '', 'score', s.stage) AS stage FROM score_log AS s FINAL;
