-- One row per row in a stretch of a file: its scores by one model, or why it has none.
-- Reasons come as their ids.
WITH stretch AS NOT MATERIALIZED (
    SELECT *, source_file_id = file_id AND source_row_number = row_number AS is_own_source
    FROM store.rows WHERE file_id = $file_id AND row_number >= $first AND row_number < $last
),

set_aside AS (
    SELECT
        row_number,
        any_value(split_part(patient_id, chr(31), 1)) AS patient_id,
        any_value(centre) AS centre,
        any_value(examined_on) AS examined_on,
        string_agg(concat_ws(': ', column_name, message), '; ' ORDER BY column_name) AS problem
    FROM store.quarantine
    WHERE file_id = $file_id AND row_number >= $first AND row_number < $last
    GROUP BY row_number
    UNION ALL
    SELECT row_number, split_part(patient_id, chr(31), 1), centre, examined_on, 'excluded: ' || message
    FROM store.exclusions
    WHERE file_id = $file_id AND row_number >= $first AND row_number < $last
),

scores AS NOT MATERIALIZED (
    SELECT scores.* REPLACE (split_part(patient_id, chr(31), 1) AS patient_id) {inputs}
    FROM store.score_verdicts AS scores {join_inputs}
    WHERE model_id = $model_id
),

-- Most rows are these. Reading them straight off is twice as quick as joining them to `stretch`.
accepted AS (
    FROM scores
    WHERE file_id = $file_id AND row_number >= $first AND row_number < $last
        AND row_number NOT IN (
            SELECT row_number FROM stretch WHERE NOT is_own_source
            UNION ALL SELECT row_number FROM set_aside)
),

-- A duplicate shows the score of the row that it repeats.
duplicates AS (
    SELECT scores.* REPLACE (stretch.row_number AS row_number)
    FROM stretch
    JOIN scores ON scores.file_id = source_file_id AND scores.row_number = source_row_number
    WHERE NOT is_own_source
)

SELECT * EXCLUDE (study, file_id, file_name) FROM (FROM accepted UNION ALL FROM duplicates)
UNION ALL BY NAME
FROM set_aside
