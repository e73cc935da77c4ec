-- One row per row scored by a model. A score is never rewritten.
SELECT * REPLACE (split_part(patient_id, chr(31), 1) AS patient_id)
FROM store.worded_scores
