-- The scores of the patients in `listed`, which holds rows of the call list, and whether they are
-- among the `stale`.
SELECT
    scores.* REPLACE (
        split_part(scores.patient_id, chr(31), 1) AS patient_id,
        if(verdict = 'use' AND stale.patient_id IS NOT NULL, 'caution', verdict) AS verdict
    ),
    stale.patient_id IS NOT NULL AS is_stale,
    rank,
    is_new_to_top,
    previous_band,
    scores.risk - previous_risk AS change
FROM listed
JOIN store.judged_scores AS scores USING (file_id, row_number, run_id)
LEFT JOIN stale ON stale.patient_id = scores.patient_id
ORDER BY is_new_to_top DESC, rank
