-- One row per scored row of a study's baseline, or of an even sample of each file, with its inputs.
-- The baseline is the first sound files that hold $n_enough rows, so once it is full it stays put.
WITH baseline AS (
    SELECT
        file_id,
        coalesce(sum(n_rows) OVER earlier, 0) AS n_before,
        -- The first file may put right a faulty one, and its new rows be just the men, say.
        n_before = 0 AND NOT is_after_restart AS counts_repeats,
        n_rows + counts_repeats::INTEGER * rows_duplicate AS n_counted
    FROM ({sound_files})
    JOIN (SELECT file_id, count(*) AS n_rows FROM {inputs_table} GROUP BY ALL) USING (file_id)
    JOIN store.files USING (file_id)
    WINDOW earlier AS (ORDER BY file_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    QUALIFY n_before < $n_enough
),

sampled AS (
    SELECT DISTINCT file_id, source_file_id, source_row_number
    FROM store.rows JOIN baseline USING (file_id)
    WHERE (counts_repeats OR source_file_id = file_id)
        AND hash(source_row_number) % n_counted::UBIGINT < $n_wanted
)

SELECT inputs.* REPLACE (sampled.file_id AS file_id)
FROM sampled
JOIN {inputs_table} AS inputs
    ON inputs.file_id = sampled.source_file_id AND inputs.row_number = sampled.source_row_number
ORDER BY sampled.file_id, inputs.file_id, inputs.row_number
