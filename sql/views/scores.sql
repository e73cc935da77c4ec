-- One row per row scored by a model. A score is never rewritten.
SELECT * EXCLUDE (verdict) REPLACE (split_part(patient_id, chr(31), 1) AS patient_id)
FROM store.judged_scores
