-- One row per study with files: when its newest data came, and whether its feed is overdue.
-- Its feed is the inbox. A file given to a command neither starts one nor shows that it is alive.
WITH newest AS (
    SELECT
        study,
        coalesce(max(received_at) FILTER (role = 'scoring'), max(received_at)) AS data_at,
        max(received_at) FILTER (role = 'scoring' AND is_from_inbox) AS fed_at
    FROM store.files
    WHERE status <> 'refused'
    GROUP BY study
),

judged AS (
    SELECT *, coalesce(
        epoch($now - fed_at) / 86400 > (SELECT arg_max(overdue_after_days, run_id) FROM store.runs),
        false
    ) AS is_overdue
    FROM newest
)

SELECT study, if(is_overdue, fed_at, data_at) AS newest_data_at, is_overdue FROM judged
