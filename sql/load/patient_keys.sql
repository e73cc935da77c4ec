-- One row per id and centre in the file being loaded, with the key of the patient that they mean.
-- The key is NULL where the row has no centre and its id fits several patients.
CREATE OR REPLACE TEMP TABLE patient_keys AS
WITH sent AS (
    SELECT patient_id, lower(centre) AS centre FROM staged
    UNION SELECT patient_id, lower(centre) FROM store.patients_sent WHERE file_id = $file_id
),

known AS (
    SELECT
        split_part(other.patient_id, chr(31), 1) AS patient_id,
        lower(centre) AS centre,
        min(other.patient_id) AS key,
        bool_or(status = 'loaded' AND file_id < $file_id) AS is_in_force
    FROM store.patients_sent AS other
    JOIN store.files USING (file_id)
    WHERE study = $study AND file_id <> $file_id AND centre IS NOT NULL
        AND split_part(other.patient_id, chr(31), 1) IN (SELECT patient_id FROM sent)
    GROUP BY ALL
),

with_centre AS (
    -- The first centre to send an id keeps it as the key, and so any rows that had no centre.
    SELECT
        patient_id,
        centre,
        CASE
            WHEN known.key IS NOT NULL THEN known.key
            WHEN patient_id NOT IN (SELECT patient_id FROM known)
                AND centre = min(centre) OVER (PARTITION BY patient_id) THEN patient_id
            ELSE patient_id || chr(31) || centre
        END AS key
    FROM sent
    LEFT JOIN known USING (patient_id, centre)
    WHERE patient_id IS NOT NULL AND centre IS NOT NULL
),

candidates AS (
    SELECT patient_id, key FROM known WHERE is_in_force
    UNION SELECT patient_id, key FROM with_centre
)

FROM with_centre
UNION ALL
SELECT patient_id, NULL, if(count(*) = 1, any_value(key), NULL)
FROM candidates
SEMI JOIN (FROM sent WHERE centre IS NULL) AS without_centre USING (patient_id)
GROUP BY patient_id;
