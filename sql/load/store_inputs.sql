-- Stores the staged inputs under each row's source, unless this version of the study has them.

INSERT INTO {inputs_table} BY NAME
SELECT
    $file_id AS file_id,
    staged.* EXCLUDE (
        patient_id, examined_on, centre, outcome, outcome_on, _follow_up_days, _died,
        at_limit, digest
    )
FROM staged
ANTI JOIN (
    SELECT row_number FROM conflicting
    UNION ALL SELECT row_number FROM duplicates
    UNION ALL SELECT row_number FROM {inputs_table} WHERE file_id = $file_id
) AS not_to_store USING (row_number);

-- A duplicate's source lacks them only if it was typed under another version.
INSERT INTO {inputs_table} BY NAME
WITH lacking AS (
    SELECT source_file_id, source_row_number, min(duplicates.row_number) AS row_number
    FROM duplicates
    ANTI JOIN {inputs_table} AS stored
        ON stored.file_id = source_file_id AND stored.row_number = source_row_number
    GROUP BY ALL
)
SELECT
    source_file_id AS file_id,
    source_row_number AS row_number,
    staged.* EXCLUDE (
        row_number, patient_id, examined_on, centre, outcome, outcome_on, _follow_up_days, _died,
        at_limit, digest
    )
FROM staged
JOIN lacking USING (row_number);
