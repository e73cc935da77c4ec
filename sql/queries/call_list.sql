-- One row per patient whose latest score one night's `scorings` made, and per row with no id.
-- Nobody need call a patient who has had the event or died.
FROM main.latest_scores
WHERE study = $study AND run_id IN (SELECT run_id FROM scorings) AND outcome IS NULL
UNION ALL BY NAME
FROM store.judged_scores
SEMI JOIN scorings USING (file_id, run_id)
SEMI JOIN (FROM store.files WHERE status = 'loaded') USING (file_id)
WHERE patient_id IS NULL
