-- One row per study that has been sent a file: how it stands now.
WITH received AS (
    SELECT
        study,
        sum(rows_accepted) FILTER (role = 'scoring' AND status = 'loaded' AND NOT is_scored)
            AS rows_waiting,
        list(format('file {}, {}: {}', file_id, file_name, problem) ORDER BY file_id)
            FILTER (file_id IN (SELECT file_id FROM store.open_findings WHERE kind = 'refused_file'))
            AS refusals
    FROM store.files
    GROUP BY study
),

latest_decisions AS (
    SELECT study, arg_max(decision, training_id) AS decision
    FROM store.trainings
    WHERE is_nightly
    GROUP BY study
)

FROM received
LEFT JOIN latest_decisions USING (study)
LEFT JOIN store.feeds USING (study)
