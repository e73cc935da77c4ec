-- One row per row that a file repeats unchanged, while it puts right over a tenth of the earlier
-- file of $ids that the row is from. `mending_file_id` is the later file.
WITH faulty AS (
    SELECT file_id, patient_id, examined_on FROM store.rows
    WHERE file_id IN $ids AND source_file_id = file_id
    UNION SELECT file_id, patient_id, examined_on FROM store.quarantine WHERE file_id IN $ids
),

mendings AS (
    SELECT later.file_id AS mending_file_id, faulty.file_id
    FROM faulty
    JOIN store.rows AS later
        ON later.patient_id = faulty.patient_id
        AND later.examined_on IS NOT DISTINCT FROM faulty.examined_on
        AND later.source_file_id = later.file_id
    JOIN store.files AS first ON first.file_id = faulty.file_id
    JOIN store.files AS mending ON mending.file_id = later.file_id
    WHERE mending.study = first.study AND mending.role = 'scoring' AND mending.status = 'loaded'
        AND mending.run_id > first.run_id
    GROUP BY later.file_id, faulty.file_id, first.rows_accepted, first.rows_quarantined
    HAVING 10 * count(*) > first.rows_accepted + first.rows_quarantined
)

SELECT DISTINCT mending_file_id, mendings.file_id, source_row_number AS row_number
FROM mendings
JOIN store.rows ON rows.file_id = mending_file_id AND rows.source_file_id = mendings.file_id
