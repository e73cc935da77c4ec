-- One row per patient that this study last trained on, with the typed inputs and the outcome.
SELECT
    file_id,
    files.file_name,
    row_number,
    split_part(rows.patient_id, chr(31), 1) AS patient_id,
    rows.examined_on,
    rows.centre,
    inputs.* EXCLUDE (definition_id, file_id, row_number),
    {own}
FROM store.training_rows
JOIN (SELECT training_id, definition_id FROM store.trainings) AS trainings USING (training_id)
JOIN ({inputs}) AS inputs USING (definition_id, file_id, row_number)
JOIN store.files USING (file_id)
LEFT JOIN store.rows USING (file_id, row_number)
WHERE training_rows.training_id = (SELECT max(training_id) FROM store.trainings WHERE study = {study} AND is_nightly)
