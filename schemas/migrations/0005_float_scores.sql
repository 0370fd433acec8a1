-- +goose NO TRANSACTION
-- +goose Up
-- A score may be any number, and a student model may have given it.

ALTER TABLE score_log ADD COLUMN IF NOT EXISTS estimate Nullable(Float32), ADD COLUMN IF NOT EXISTS by_student Bool;

ALTER TABLE score_log MODIFY COLUMN score Nullable(Float64);

CREATE OR REPLACE VIEW scores AS
SELECT * EXCEPT (stage), if(s.stage = '', 'score', s.stage) AS stage FROM score_log AS s FINAL;
