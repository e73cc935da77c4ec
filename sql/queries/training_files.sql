-- The files that a model learnt from: those of its rows, and the outcomes files then in force. All
-- of those bear on which scored patients are a fair sample; else only those that name its patients.
WITH learnt AS (
    SELECT file_id, study, role, patient_id
    FROM store.training_rows
    JOIN store.files USING (file_id)
    LEFT JOIN store.rows USING (file_id, row_number)
    WHERE training_id = $training_id
)

SELECT file_id FROM learnt
UNION
SELECT file_id FROM store.files
WHERE role = 'outcomes'
    AND study IN (SELECT study FROM learnt)
    AND run_id <= $run_id
    AND (status = 'loaded' OR (problem IS NULL AND withdrawn_run_id > $run_id))
    AND (
        'scoring' IN (SELECT role FROM learnt)
        OR file_id IN (SELECT file_id FROM store.rows SEMI JOIN learnt USING (patient_id))
    )
