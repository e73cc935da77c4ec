-- Stores a duplicate's inputs under its source, which lacks them if another version typed it.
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
