-- One row per patient visit, or row with no id, that one night's `scorings` hold: its score, and
-- not one that a later file of that night has corrected.
CREATE OR REPLACE TEMP TABLE cohort AS
SELECT
    file_id, row_number, run_id, patient_id, risk, band, reason_1, reason_2, reason_3,
    missing_inputs, unusual_inputs
FROM store.scores_in_force AS scores
SEMI JOIN scorings USING (file_id, run_id)
ANTI JOIN (
    FROM store.rows
    WHERE file_id IN (SELECT file_id FROM scorings)
        AND file_id > (SELECT min(file_id) FROM scorings)
        AND source_file_id = file_id
) AS later
    ON later.patient_id = scores.patient_id
    AND later.examined_on IS NOT DISTINCT FROM scores.examined_on
    AND later.file_id > scores.file_id
