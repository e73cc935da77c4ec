-- One row per row in a stretch of a file: its scores by one model, or why it has none.
-- A duplicate shows the score of the row that it repeats.
WITH stretch AS (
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
)

SELECT
    scores.* EXCLUDE (study, file_id, file_name) REPLACE (
        stretch.row_number AS row_number,
        split_part(scores.patient_id, chr(31), 1) AS patient_id
    )
    {inputs}
FROM stretch
JOIN store.judged_scores AS scores
    ON scores.file_id = stretch.source_file_id AND scores.row_number = stretch.source_row_number
{join_inputs}
WHERE scores.model_id = $model_id
UNION ALL BY NAME
FROM set_aside
