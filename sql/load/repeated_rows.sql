-- One row: how many staged rows have the very values of an earlier row with another id, the first
-- of them, and how many rows there were to compare.
WITH sent AS NOT MATERIALIZED (
    SELECT digest, patient_id, file_id, row_number
    FROM store.rows
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = $role AND status = 'loaded' AND file_id < $file_id
    UNION ALL SELECT digest, patient_id, $file_id, row_number FROM staged
),

originals AS (
    SELECT digest, arg_min(patient_id, (file_id, row_number)) AS patient_id
    FROM sent
    SEMI JOIN repeated_digests USING (digest)
    GROUP BY digest
)

SELECT count(*), min(row_number), (SELECT count(*) FROM sent)
FROM staged
JOIN originals USING (digest)
WHERE staged.patient_id <> originals.patient_id
