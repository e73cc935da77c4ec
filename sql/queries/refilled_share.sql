-- One row: of a file's rows that were bad or blank in a column, the share that later files have
-- replaced. A cumulative feed that repeats them replaces none.
WITH unfilled AS (
    SELECT row_number, patient_id, examined_on, false AS is_bad
    FROM store.rows JOIN {inputs_table} AS inputs USING (file_id, row_number)
    WHERE file_id = $id AND inputs."{column}" IS NULL
    UNION
    SELECT row_number, patient_id, examined_on, true
    FROM store.quarantine
    WHERE file_id = $id AND column_name = $column
),

later AS (
    FROM store.rows JOIN store.files USING (file_id)
    WHERE study = $study AND role = $role AND status = 'loaded' AND file_id > $id
)

SELECT coalesce(count(*) / nullif((SELECT count(*) FROM unfilled), 0), 1)
FROM unfilled
SEMI JOIN later ON later.patient_id = unfilled.patient_id AND (
    later.source_file_id > $id
    OR is_bad AND later.examined_on IS NOT DISTINCT FROM unfilled.examined_on)
