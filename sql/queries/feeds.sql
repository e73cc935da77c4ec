-- One row per study with files: when its newest data came, and whether its feed is overdue.
-- A study that has never been sent a file to score has no feed yet.
SELECT
    study,
    coalesce(max(received_at) FILTER (role = 'scoring'), max(received_at)) AS newest_data_at,
    coalesce(
        epoch($now - max(received_at) FILTER (role = 'scoring')) / 86400
            > (SELECT arg_max(overdue_after_days, run_id) FROM store.runs),
        false
    ) AS is_overdue
FROM store.files
WHERE status <> 'refused'
GROUP BY study
