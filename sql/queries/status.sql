-- One row per study that has been sent a file: how it stands now.
WITH received AS (
    SELECT
        study,
        sum(rows_accepted) FILTER (role = 'scoring' AND status = 'loaded' AND NOT is_scored)
            AS rows_waiting,
        -- Mending a file changes its content, so a refusal is news until its like is loaded.
        list(format('file {{}}, {{}}: {{}}', file_id, file_name, problem) ORDER BY file_id)
            FILTER (status = 'refused' AND NOT is_superseded) AS refusals
    FROM (
        SELECT
            *,
            coalesce(
                file_id < max(file_id) FILTER (status = 'loaded')
                    OVER (PARTITION BY study, role, file_name),
                false
            ) AS is_superseded
        FROM store.files
    )
    GROUP BY study
),

latest_verdicts AS (
    SELECT DISTINCT ON (study) study, verdict, reasons
    FROM store.verdicts
    ORDER BY study, run_id DESC
),

latest_decisions AS (
    SELECT study, arg_max(decision, suite_id) AS decision
    FROM store.suites
    WHERE is_nightly
    GROUP BY study
),

champions AS (
    SELECT champions.study, model_id, learner, is_pinned, n_rows, auc
    FROM store.champions
    JOIN store.models USING (model_id)
)

FROM received
LEFT JOIN latest_verdicts USING (study)
LEFT JOIN latest_decisions USING (study)
LEFT JOIN champions USING (study)
LEFT JOIN ({feeds}) AS feeds USING (study)
