-- What follows from deleting the rows in `erased`.

INSERT INTO store.quarantine BY NAME
SELECT file_id, row_number, $message AS message, false AS has_cells
FROM erased;

-- A reason quotes a value, which may have been this patient's alone.
DELETE FROM store.reasons
WHERE reason_id NOT IN (
    SELECT reason_id
    FROM (SELECT DISTINCT unnest([reason_1, reason_2, reason_3]) AS reason_id FROM store.scores)
    WHERE reason_id IS NOT NULL
);
