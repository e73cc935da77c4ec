-- One row per row that its study leaves out, through no fault of the file.
SELECT
    files.study,
    file_id,
    files.file_name,
    exclusions.row_number,
    split_part(exclusions.patient_id, chr(31), 1) AS patient_id,
    exclusions.centre,
    exclusions.examined_on,
    exclusions.message
FROM store.exclusions
JOIN store.files USING (file_id)
WHERE files.problem IS NULL
