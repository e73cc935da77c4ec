-- One row per patient whose latest score one night's `scorings` made, and per row with no id.
-- Nobody need call a patient who has had the event or died. It is narrow, as it may have millions.
SELECT
    latest.source_file_id AS file_id,
    latest.source_row_number AS row_number,
    latest.run_id AS run_id,
    latest.risk AS risk,
    latest.band AS band,
    previous.risk AS previous_risk,
    previous.band AS previous_band,
    is_stale
FROM store.latest_visits
ANTI JOIN (FROM store.outcomes WHERE ending IS NOT NULL) USING (study, patient_id)
WHERE study = $study AND latest.run_id IN (SELECT run_id FROM scorings)
UNION ALL BY NAME
SELECT file_id, row_number, run_id, risk, band, false AS is_stale
FROM store.scores_in_force
SEMI JOIN scorings USING (file_id, run_id)
WHERE patient_id IS NULL
