-- One row per row in a stretch of some files that still needs a score, with its inputs: the accepted
-- rows or else, $of_duplicates, the rows of other files that these repeat.
-- With a $model_id, the newest score must be that model's, from $since_run on. Without, any will do.
WITH stretch AS NOT MATERIALIZED (
    SELECT source_file_id AS file_id, source_row_number AS row_number,
        patient_id, examined_on, centre, at_limit
    FROM store.rows
    WHERE rows.file_id IN $file_ids
        AND rows.row_number >= $first
        AND rows.row_number < $last
        AND NOT $of_duplicates
        AND source_file_id = rows.file_id
        AND source_row_number = rows.row_number
    UNION ALL
    -- A file may repeat a row twice, and it must be handed out once.
    SELECT source_file_id, source_row_number,
        any_value(patient_id), any_value(examined_on), any_value(centre), any_value(at_limit)
    FROM store.rows
    WHERE $of_duplicates AND rows.file_id IN $file_ids AND source_file_id <> rows.file_id
    GROUP BY ALL
    HAVING min(rows.row_number) >= $first AND min(rows.row_number) < $last
)

SELECT stretch.patient_id, stretch.examined_on, stretch.centre, stretch.at_limit, inputs.*
FROM stretch
JOIN {inputs_table} AS inputs USING (file_id, row_number)
ANTI JOIN (
    SELECT file_id, row_number FROM store.scores
    SEMI JOIN stretch USING (file_id, row_number)
    -- It repeats the join, but lets a large file's other stretches go unread.
    WHERE $of_duplicates OR (file_id IN $file_ids AND row_number >= $first AND row_number < $last)
    GROUP BY ALL
    HAVING $model_id IS NULL OR (arg_max(model_id, run_id) = $model_id AND max(run_id) >= $since_run)
) AS scored USING (file_id, row_number)
