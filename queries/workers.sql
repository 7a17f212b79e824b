-- The heartbeats of Loadwatch's own runner. An ODI repository has no such table.
-- Runs: every 5 seconds
SELECT w.WORKER_ID AS worker, w.BEAT_AT AS beat_at
FROM {schema}LW_WORKER w
