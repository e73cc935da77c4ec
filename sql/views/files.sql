-- One row per file received. A file is known by its study, role and content, not by its name.
SELECT
    file_id,
    study,
    role,
    file_name,
    status,
    problem,
    if(status = 'refused', 0, rows_accepted + rows_quarantined + rows_duplicate) AS rows_received,
    if(status = 'refused', 0, rows_accepted) AS rows_accepted,
    if(status = 'refused', 0, rows_quarantined) AS rows_quarantined,
    if(status = 'refused', 0, rows_duplicate) AS rows_duplicate,
    received_at,
    run_id,
    extra_columns,
    notes,
    sha256
FROM store.files
