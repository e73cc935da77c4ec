-- Moves the classified rows of one file out of `staged`.

INSERT INTO store.quarantine BY NAME
SELECT
    $file_id AS file_id,
    *,
    'patient_id' AS column_name,
    'another row of this file gives the same visit different values' AS message
FROM conflicting;

INSERT INTO store.rows BY NAME
SELECT
    $file_id AS file_id,
    row_number,
    coalesce(duplicates.source_file_id, $file_id) AS source_file_id,
    coalesce(duplicates.source_row_number, row_number) AS source_row_number,
    staged.patient_id,
    staged.examined_on,
    staged.centre,
    staged.outcome,
    staged.outcome_on,
    staged._follow_up_days AS follow_up_days,
    staged._died AS died,
    staged.at_limit,
    staged.digest
FROM staged
LEFT JOIN duplicates USING (row_number)
ANTI JOIN conflicting USING (row_number);
