-- One row per scored file and column: how far its rows lie from their last model's training rows,
-- or else from the baseline.
SELECT files.study, file_id, files.file_name, column_name, distance, is_alert, description
FROM store.drift
JOIN store.files USING (file_id)
WHERE files.status = 'loaded'
QUALIFY drift.run_id = max(drift.run_id) OVER (PARTITION BY file_id)
