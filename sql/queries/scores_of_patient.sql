-- One row per score of any centre's patient with an id. Only the one in force has an `outcome`.
SELECT
    scores.* REPLACE (
        $id AS patient_id, store.allowing_for_staleness(verdict, is_stale) AS verdict
    ),
    files.status AS file_status,
    scores.patient_id AS patient_key,
    visits.study IS NOT NULL AS is_in_force,
    is_stale,
    outcomes.ending AS outcome
FROM store.judged_scores AS scores
JOIN files USING (file_id)
LEFT JOIN (FROM store.latest_visits WHERE study = $study AND plain_id = $id) AS visits
    ON (latest.source_file_id, latest.source_row_number, latest.run_id)
        = (scores.file_id, scores.row_number, scores.run_id)
LEFT JOIN store.outcomes
    ON outcomes.study = visits.study AND outcomes.patient_id = visits.patient_id
WHERE scores.study = $study AND split_part(scores.patient_id, chr(31), 1) = $id
ORDER BY scores.patient_id, scores.examined_on, scores.file_id, scores.run_id
