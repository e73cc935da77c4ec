-- One row per broken rule in a row that was set aside.
SELECT
    files.study,
    file_id,
    files.file_name,
    quarantine.row_number,
    quarantine.patient_id,
    quarantine.column_name,
    quarantine.value,
    quarantine.message
FROM store.quarantine
JOIN store.files USING (file_id)
WHERE files.status <> 'refused'
