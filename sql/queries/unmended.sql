-- One row per file of $ids: its doubted rows, and those whose patient has not been sent again, in
-- good order, by a later delivery. The files $passed_over have the same fault, and mend nothing.
WITH doubted AS (
    -- A row with no centre may be of any centre's patient with its id.
    SELECT *, centre IS NULL AND NOT contains(patient_id, chr(31)) AS is_of_any_centre
    FROM ({doubted})
),

still_bad AS (
    -- Where a visit is bad once more, the patient's other visits in that file are no remedy.
    SELECT again.file_id, again.patient_id
    FROM store.quarantine AS again
    SEMI JOIN (FROM doubted WHERE is_bad) AS bad
        ON bad.patient_id = again.patient_id
        AND bad.examined_on IS NOT DISTINCT FROM again.examined_on
),

good AS (
    SELECT role, sent.patient_id, split_part(sent.patient_id, chr(31), 1) AS id, delivery_id
    FROM (
        SELECT file_id, patient_id FROM store.rows
        UNION ALL SELECT file_id, patient_id FROM store.exclusions
    ) AS sent
    JOIN store.files USING (file_id)
    ANTI JOIN still_bad USING (file_id, patient_id)
    SEMI JOIN doubted
        ON split_part(doubted.patient_id, chr(31), 1) = split_part(sent.patient_id, chr(31), 1)
    WHERE study = $study AND status = 'loaded' AND file_id NOT IN $passed_over
),

came_again AS (
    SELECT role, coalesce(patient_id, id) AS patient_id,
        grouping(good.patient_id) = 1 AS is_of_any_centre, max(delivery_id) AS delivery_id
    FROM good
    GROUP BY GROUPING SETS ((role, good.patient_id), (role, id))
)

SELECT
    files.file_id,
    count(doubted.row_number) AS n_rows,
    count(doubted.patient_id) FILTER (coalesce(came_again.delivery_id, 0) <= files.delivery_id)
        AS n_left,
    2 * count(doubted.patient_id) > count(doubted.row_number) AS has_ids
FROM store.files
LEFT JOIN doubted USING (file_id)
LEFT JOIN came_again USING (role, patient_id, is_of_any_centre)
WHERE files.file_id IN $ids
GROUP BY files.file_id
ORDER BY files.file_id
