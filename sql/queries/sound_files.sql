-- One row per loaded file to score that may be part of its study's baseline: it has not drifted,
-- and had no other fault. Once the doubts of three nights running have been acknowledged, the
-- change is taken to be real, and the baseline starts again with those nights' files.
WITH doubts AS (
    SELECT unnest(coalesce(pooled_file_ids, [file_id])) AS file_id, NULL AS is_acknowledged
    FROM store.drift WHERE is_alert
    UNION ALL
    SELECT unnest(touched_file_ids), acknowledged_at IS NOT NULL
    FROM store.findings
    WHERE kind IN ('quarantined_rows', 'failed_expectation')
        OR kind = 'drift' AND acknowledged_at IS NOT NULL
),

judged AS (
    SELECT
        file_id,
        received_run_id,
        doubted.file_id IS NOT NULL AS is_doubted,
        is_acknowledged IS TRUE AS is_accepted,
        -- A run of doubts ends at a sound file that is large enough to have raised one.
        count(*) FILTER (NOT is_doubted AND rows_accepted > $small_group) OVER (ORDER BY file_id)
            AS streak
    FROM store.files
    LEFT JOIN (
        SELECT file_id, bool_and(is_acknowledged) AS is_acknowledged FROM doubts GROUP BY file_id
    ) AS doubted USING (file_id)
    WHERE study = $study AND role = 'scoring' AND status = 'loaded'
),

restart AS (
    SELECT streak, min(file_id) AS file_id FROM judged WHERE is_accepted
    GROUP BY streak HAVING count(DISTINCT received_run_id) >= 3
    ORDER BY streak DESC LIMIT 1
)

SELECT judged.file_id, restart.file_id IS NOT NULL AS is_after_restart
FROM judged LEFT JOIN restart ON true
WHERE judged.file_id >= coalesce(restart.file_id, 0)
    AND (NOT is_doubted OR is_accepted AND judged.streak = restart.streak)
