-- One row per row scored by a model. A score is never rewritten.
SELECT
    files.study,
    scores.file_id,
    files.file_name,
    scores.row_number,
    scores.patient_id,
    scores.examined_on,
    scores.run_id,
    scores.model_id,
    scores.scored_at,
    scores.risk,
    scores.risk_low,
    scores.risk_high,
    scores.band,
    scores.clinical_risk,
    scores.clinical_note,
    first_reason.words AS reason_1,
    second_reason.words AS reason_2,
    third_reason.words AS reason_3,
    scores.missing_inputs,
    scores.unusual_inputs
FROM store.scores
JOIN store.files USING (file_id)
LEFT JOIN store.reasons AS first_reason ON first_reason.reason_id = scores.reason_1
LEFT JOIN store.reasons AS second_reason ON second_reason.reason_id = scores.reason_2
LEFT JOIN store.reasons AS third_reason ON third_reason.reason_id = scores.reason_3
