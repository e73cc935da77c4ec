-- One row per scored patient whom an outcomes file lists: their first score, and for how many days
-- after it they were followed, where that is known.
SELECT
    scores.file_id,
    scores.risk,
    coalesce(
        listed.outcome_on - scores.examined_on,
        listed.follow_up_days,
        listed.outcome_on - scores.scored_at::DATE
    ) AS days
FROM store.rows AS listed
JOIN store.scores USING (patient_id)
JOIN store.files ON files.file_id = scores.file_id
WHERE listed.file_id = $id AND files.study = $study AND files.status = 'loaded'
QUALIFY row_number() OVER (PARTITION BY patient_id ORDER BY scores.file_id, scores.run_id) = 1
