-- Stores whose each staged row is, and its outcome.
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
LEFT JOIN duplicates USING (row_number);
