-- One row per study and patient: the score of the latest visit, then of the latest load.
SELECT
    scores.* REPLACE (
        visits.plain_id AS patient_id,
        CASE source.status WHEN 'loaded' THEN scores.file_id ELSE resent.file_id END
            AS file_id,
        CASE source.status WHEN 'loaded' THEN scores.file_name ELSE resent.file_name END
            AS file_name,
        CASE source.status WHEN 'loaded' THEN scores.row_number ELSE latest.row_number END
            AS row_number,
        store.allowing_for_staleness(verdict, is_stale) AS verdict
    ),
    is_stale,
    previous.risk AS previous_risk,
    previous.band AS previous_band,
    outcomes.ending AS outcome
FROM store.latest_visits AS visits
JOIN store.judged_scores AS scores
    ON scores.file_id = latest.source_file_id
    AND scores.row_number = latest.source_row_number
    AND scores.run_id = latest.run_id
    AND scores.patient_id = visits.patient_id
JOIN store.files AS source ON source.file_id = scores.file_id
JOIN store.files AS resent ON resent.file_id = latest.file_id
LEFT JOIN store.outcomes
    ON outcomes.study = visits.study AND outcomes.patient_id = visits.patient_id
