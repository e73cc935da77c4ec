-- Finds the staged visits that a file typed under another version of the study also holds, with
-- the same values in every column that the two versions share.
INSERT INTO alike
SELECT staged.row_number, known.file_id
FROM staged
JOIN store.rows AS known
    ON known.patient_id = staged.patient_id
    AND known.examined_on IS NOT DISTINCT FROM staged.examined_on
JOIN {inputs_table} AS inputs
    ON inputs.file_id = known.source_file_id AND inputs.row_number = known.source_row_number
WHERE known.file_id IN (SELECT file_id FROM store.files WHERE definition_id = $definition_id)
    AND {same_values}
