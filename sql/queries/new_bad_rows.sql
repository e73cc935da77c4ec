-- One row per quarantined row of the files $ids, but for those that an earlier file had too, as a
-- cumulative feed's have, and those of erased patients.
SELECT DISTINCT bad.file_id, bad.row_number, bad.patient_id, bad.centre, bad.examined_on,
    true AS is_bad
FROM store.quarantine AS bad
JOIN store.files USING (file_id)
ANTI JOIN (
    FROM store.quarantine JOIN store.files USING (file_id)
    WHERE study = $study AND status = 'loaded'
) AS earlier
    ON earlier.file_id < bad.file_id
    AND earlier.role = files.role
    AND coalesce(earlier.patient_id, earlier.row_number::VARCHAR)
        = coalesce(bad.patient_id, bad.row_number::VARCHAR)
    AND earlier.examined_on IS NOT DISTINCT FROM bad.examined_on
    AND earlier.value IS NOT DISTINCT FROM bad.value
    AND earlier.message = bad.message
WHERE bad.file_id IN $ids AND bad.message <> 'the patient was erased on request'
