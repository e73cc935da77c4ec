-- One row per file of $ids that brought patients whom no earlier file had: the share of them whom
-- no file has brought since. The files $ids have the same fault, and bring nobody.
WITH sent AS (
    SELECT file_id, role, status, patient_id, split_part(patient_id, chr(31), 1) AS id,
        -- A row with no centre may be of any centre's patient with its id.
        centre IS NULL AND NOT contains(patient_id, chr(31)) AS is_of_any_centre
    FROM store.patients_sent JOIN store.files USING (file_id)
    WHERE study = $study AND patient_id IS NOT NULL
),

patients AS (
    SELECT own.file_id, own.patient_id, min(other.file_id) AS first_file_id
    FROM (SELECT DISTINCT * FROM sent WHERE file_id IN $ids) AS own
    LEFT JOIN (FROM sent WHERE status = 'loaded' AND file_id NOT IN $ids) AS other
        ON other.role = own.role AND other.id = own.id
        AND (own.is_of_any_centre OR other.patient_id = own.patient_id)
    GROUP BY own.file_id, own.patient_id
)

SELECT file_id, avg((first_file_id IS NULL)::INTEGER) AS share
FROM patients
WHERE first_file_id IS NULL OR first_file_id > file_id
GROUP BY file_id
