-- One row per night on which a study was reported, tonight included, with what it scored.
WITH nights AS (
    SELECT run_id AS night_id, verdict
    FROM store.verdicts
    WHERE study = $study AND (is_delivered OR run_id = $run_id)
    UNION ALL
    SELECT $run_id, NULL
    WHERE NOT EXISTS (FROM store.verdicts WHERE study = $study AND run_id = $run_id)
),

scored AS (
    SELECT night_id, sum(n_rows) AS n_rows, sum(total_risk) / sum(n_rows) AS mean_risk
    FROM scorings
    GROUP BY night_id
),

quarantined AS (
    SELECT night_id, sum(rows_quarantined) AS n_rows
    FROM (FROM store.files WHERE study = $study AND role = 'scoring') AS files
    ASOF JOIN nights ON files.run_id <= nights.night_id
    GROUP BY night_id
)

SELECT
    night_id,
    runs.started_at,
    coalesce(scored.n_rows, 0),
    coalesce(quarantined.n_rows, 0),
    scored.mean_risk,
    nights.verdict
FROM nights
JOIN store.runs ON runs.run_id = night_id
LEFT JOIN scored USING (night_id)
LEFT JOIN quarantined USING (night_id)
ORDER BY night_id
