-- One row per file received. Content that comes again is a new file only if it undoes a correction.
SELECT
    file_id,
    study,
    role,
    file_name,
    status,
    problem,
    counted * (rows_accepted + rows_quarantined + rows_duplicate + rows_excluded) AS rows_received,
    counted * rows_accepted AS rows_accepted,
    counted * rows_quarantined AS rows_quarantined,
    counted * rows_duplicate AS rows_duplicate,
    counted * rows_excluded AS rows_excluded,
    received_at,
    run_id,
    extra_columns,
    notes,
    sha256
-- A refused file may keep its rows, in case its refusal is overruled, but none of them counts.
FROM (SELECT *, (problem IS NULL)::INTEGER AS counted FROM store.files)
