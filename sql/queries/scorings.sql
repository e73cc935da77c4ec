-- One row per file of a study and night on which it was scored. What `cadrisk score` or a killed
-- run did counts under the next night to be reported, and a file scored twice by then counts once.
WITH nights AS (
    SELECT run_id AS night_id FROM store.verdicts WHERE study = $study AND is_delivered
    UNION SELECT $run_id
),

by_run AS (
    SELECT
        file_id,
        run_id,
        model_id,
        max(scored_at) AS scored_at,
        count(*) AS n_rows,
        sum(risk) AS total_risk
    FROM store.scores_in_force
    WHERE file_id IN (SELECT file_id FROM store.files WHERE study = $study)
    GROUP BY ALL
)

SELECT DISTINCT ON (night_id, file_id) night_id, by_run.*
FROM by_run
ASOF JOIN nights ON by_run.run_id <= nights.night_id
ORDER BY night_id, file_id, run_id DESC
