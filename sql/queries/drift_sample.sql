-- One row per scored row of the files `wanted`, or of an even sample of each, with its inputs.
-- The rows that a file puts right are no fair sample: they may be all the men, or have no blanks.
-- So those that it leaves as they were are counted with them.
WITH left_alone AS (
    SELECT mending_file_id AS sampled_for, file_id, row_number, arg_max(risk, run_id) AS risk
    FROM ({left_as_they_were}) JOIN store.scores USING (file_id, row_number)
    WHERE mending_file_id IN (SELECT file_id FROM wanted)
    GROUP BY ALL
),

sizes AS (
    SELECT file_id AS sampled_for,
        n_scored + (SELECT count(*) FROM left_alone WHERE sampled_for = wanted.file_id) AS n_rows
    FROM wanted
),

sampled AS (
    FROM (
        SELECT file_id AS sampled_for, file_id, row_number, risk FROM store.scores
        WHERE model_id = $model_id AND file_id IN (SELECT file_id FROM wanted)
        UNION ALL FROM left_alone
    )
    JOIN sizes USING (sampled_for)
    WHERE hash(file_id, row_number) % n_rows::UBIGINT < $n_wanted
)

SELECT risk, inputs.* REPLACE (sampled.sampled_for AS file_id)
FROM sampled
JOIN {inputs_table} AS inputs USING (file_id, row_number)
