-- One row per bad cell of a file, but for those that a cumulative feed has sent before.
SELECT DISTINCT row_number, column_name
FROM store.quarantine AS bad
WHERE file_id = $id AND hash(row_number) % $sampling = 0 AND NOT ($is_cumulative AND EXISTS (
    FROM store.quarantine AS earlier
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = $role AND status = 'loaded' AND file_id < $id
        AND earlier.patient_id IS NOT DISTINCT FROM bad.patient_id
        AND earlier.examined_on IS NOT DISTINCT FROM bad.examined_on
        AND earlier.message = bad.message
        AND earlier.value IS NOT DISTINCT FROM bad.value
))
