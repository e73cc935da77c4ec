-- One row per reason: how many rows of these files it set aside, and how many were valid.
WITH chosen AS (
    FROM store.files
    WHERE study = $study AND role = $role AND status = 'loaded'
        AND file_id = coalesce($only_file, file_id)
)

SELECT 'valid', coalesce(sum(rows_accepted + rows_duplicate), 0) FROM chosen
UNION ALL
SELECT 'quarantined', coalesce(sum(rows_quarantined), 0) FROM chosen
UNION ALL
SELECT 'excluded: ' || message, count(*)
FROM store.exclusions SEMI JOIN chosen USING (file_id)
GROUP BY message
