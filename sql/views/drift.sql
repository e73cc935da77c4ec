-- One row per scored file and column: how far its new rows lie from the training rows.
SELECT files.study, file_id, files.file_name, column_name, distance, is_alert, description
FROM store.drift
JOIN store.files USING (file_id)
WHERE files.status = 'loaded'
