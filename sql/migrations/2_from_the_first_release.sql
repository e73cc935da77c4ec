-- Format 1 to 2. The old rows are already in today's tables; this gives them what they lack.

UPDATE store.files SET
    received_run_id = (SELECT max(run_id) FROM store.runs WHERE started_at <= received_at),
    delivery_id = file_id;

UPDATE store.files SET withdrawn_run_id = (
    SELECT max(runs.run_id)
    FROM store.audit JOIN store.runs ON runs.started_at <= audit.happened_at
    WHERE action = 'withdraw' AND starts_with(reason, 'File ' || file_id || ',')
)
WHERE status = 'withdrawn';

UPDATE store.scores SET centre = rows.centre
FROM store.rows
WHERE rows.file_id = scores.file_id AND rows.row_number = scores.row_number
    AND rows.centre IS NOT NULL;

-- One id was one patient at every centre, and for these studies it stays so.
INSERT INTO store.shared_ids
SELECT DISTINCT study FROM store.rows JOIN store.files USING (file_id)
WHERE patient_id IS NOT NULL AND centre IS NOT NULL;

UPDATE store.files SET name_may_travel = file_id IN (
    SELECT file_id FROM (FROM store.rows UNION ALL BY NAME FROM store.quarantine)
    JOIN store.files AS named USING (file_id)
    GROUP BY file_id
    HAVING coalesce(nullif(count(DISTINCT patient_id), 0), count(DISTINCT row_number)) > 10
        AND count(*) FILTER (contains(lower(named.file_name), lower(patient_id))) = 0
);

-- The stored JSON gains its version. All that version 2 adds to it may be absent.
UPDATE store.models SET
    evidence = '{"version":2,' || evidence[2:],
    description = '{"version":2,' || description[2:];

-- The rows that a model did not use were not counted then.
INSERT INTO store.cohort_flow BY NAME
SELECT training_id, 'training' AS role, true AS is_used, 'a known yes or no' AS reason, count(*) AS n_rows
FROM store.training_rows
GROUP BY training_id;

UPDATE store.drift SET model_id = (
    SELECT arg_max(model_id, run_id) FROM store.scores
    WHERE scores.run_id <= drift.run_id AND scores.file_id = drift.file_id
);
-- Pooled rows stood for the files that their run measured.
UPDATE store.drift SET model_id = own.model_id, pooled_file_ids = own.file_ids
FROM (
    SELECT study, run_id, max(model_id) AS model_id, list(DISTINCT file_id) AS file_ids
    FROM store.drift WHERE file_id IS NOT NULL GROUP BY ALL
) AS own
WHERE drift.file_id IS NULL AND own.study = drift.study AND own.run_id = drift.run_id;
