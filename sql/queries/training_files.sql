-- The files that a model learnt from: those of its rows and, if any row is a scored patient's, the
-- outcomes files that were in force when it was fitted.
WITH of_rows AS (
    SELECT file_id, study, role FROM store.files
    WHERE file_id IN (SELECT file_id FROM store.training_rows WHERE suite_id = $suite_id)
)

SELECT file_id FROM of_rows
UNION
SELECT file_id FROM store.files
WHERE role = 'outcomes'
    AND study IN (SELECT study FROM of_rows WHERE role = 'scoring')
    AND run_id <= $run_id
    AND (status = 'loaded' OR (problem IS NULL AND withdrawn_run_id > $run_id))
