-- One row per file of $ids: its doubted rows, and those whose patient has not been sent again, in
-- good order, by a later delivery. The files $passed_over have the same fault, and mend nothing.
WITH doubted AS ({doubted}),

came_again AS (
    SELECT role, patient_id, max(delivery_id) AS delivery_id
    FROM (
        SELECT file_id, patient_id FROM store.rows
        UNION ALL SELECT file_id, patient_id FROM store.exclusions
    ) AS good
    JOIN store.files USING (file_id)
    SEMI JOIN doubted USING (patient_id)
    WHERE study = $study AND status = 'loaded' AND file_id NOT IN $passed_over
    GROUP BY ALL
)

SELECT
    files.file_id,
    count(doubted.row_number) AS n_rows,
    count(doubted.patient_id) FILTER (coalesce(came_again.delivery_id, 0) <= files.delivery_id)
        AS n_left,
    2 * count(doubted.patient_id) > count(doubted.row_number) AS has_ids
FROM store.files
LEFT JOIN doubted USING (file_id)
LEFT JOIN came_again ON came_again.role = files.role AND came_again.patient_id = doubted.patient_id
WHERE files.file_id IN $ids
GROUP BY files.file_id
ORDER BY files.file_id
