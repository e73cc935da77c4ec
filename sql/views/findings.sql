-- One row per doubt that has been found. A study's verdict is its gravest open one.
SELECT
    finding_id,
    study,
    kind,
    severity,
    message,
    advice,
    file_id,
    model_id,
    resolved_at IS NULL AND acknowledged_at IS NULL AS is_open,
    run_id,
    opened_at,
    resolved_at,
    acknowledged_at,
    acknowledged_by,
    acknowledgement
FROM store.all_findings
