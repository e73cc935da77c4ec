-- One row per training patient of each champion: the risk from the fit that left them out.
SELECT
    models.study,
    model_id,
    file_id,
    row_number,
    split_part(rows.patient_id, chr(31), 1) AS patient_id,
    rows.centre,
    rows.examined_on,
    fold,
    risk,
    learnt.outcome,
    learnt.follow_up_days,
    learnt.died
FROM store.champions
JOIN store.models USING (model_id)
JOIN store.training_rows AS learnt USING (training_id)
LEFT JOIN store.rows USING (file_id, row_number)
WHERE risk IS NOT NULL
