-- The scores of the patients in `listed`, which holds rows of the call list.
SELECT
    scores.* REPLACE (
        split_part(scores.patient_id, chr(31), 1) AS patient_id,
        store.allowing_for_staleness(verdict, is_stale) AS verdict
    ),
    is_stale,
    rank,
    is_new_to_top,
    previous_band,
    scores.risk - previous_risk AS change
FROM listed
JOIN store.judged_scores AS scores USING (file_id, row_number, run_id)
ORDER BY is_new_to_top DESC, rank
