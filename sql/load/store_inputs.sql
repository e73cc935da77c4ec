-- Stores the accepted rows' inputs, unless this version of the study has them.
INSERT INTO {inputs_table} BY NAME
SELECT
    $file_id AS file_id,
    staged.* EXCLUDE (
        patient_id, examined_on, centre, outcome, outcome_on, _follow_up_days, _died,
        at_limit, digest
    )
FROM staged
ANTI JOIN (
    SELECT row_number FROM duplicates
    UNION ALL SELECT row_number FROM {inputs_table} WHERE file_id = $file_id
) AS not_to_store USING (row_number);
