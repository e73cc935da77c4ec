-- One row per broken rule in a row that was set aside.
SELECT
    files.study,
    file_id,
    files.file_name,
    quarantine.row_number,
    split_part(quarantine.patient_id, chr(31), 1) AS patient_id,
    quarantine.column_name,
    quarantine.value,
    quarantine.message,
    quarantine.centre
FROM store.quarantine
JOIN store.files USING (file_id)
WHERE files.problem IS NULL
