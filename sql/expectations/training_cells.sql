-- One row per column of a study's training files, and one with no name for all their rows: how
-- many cells are bad or blank. A bad cell that is sent every night counts once.
WITH training AS (
    SELECT file_id FROM store.files
    WHERE study = $study AND role = 'training' AND status = 'loaded' AND file_id < $before
),

bad AS (
    SELECT DISTINCT column_name, coalesce(patient_id, file_id || ':' || row_number) AS patient
    FROM store.quarantine SEMI JOIN training USING (file_id)
),

counts AS (
    SELECT count(*) - count(COLUMNS(* EXCLUDE (file_id, row_number)))
    FROM {inputs_table} SEMI JOIN training USING (file_id)
)

SELECT name, value + (SELECT count(*) FROM bad WHERE column_name = name)
FROM (UNPIVOT counts ON COLUMNS(*))
UNION ALL
SELECT NULL, count(*) + (SELECT count(DISTINCT patient) FROM bad)
FROM {inputs_table} SEMI JOIN training USING (file_id)
