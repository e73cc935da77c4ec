-- One row per study and patient id: the score of the latest visit, then of the latest load.
WITH sent AS (
    SELECT file_id, row_number, source_file_id, source_row_number, patient_id, examined_on
    FROM store.rows
    UNION ALL
    -- A row that was scored, and that a later version of the study has since quarantined.
    SELECT file_id, row_number, file_id, row_number, patient_id, examined_on
    FROM store.scores
    SEMI JOIN store.quarantine USING (file_id, row_number)
),

latest AS (
    -- A duplicate row stands for the score of the row that it repeats, so a patient whom a
    -- later file sent again keeps that score when the first file is withdrawn.
    SELECT
        files.study,
        sent.patient_id,
        max({
            'examined_on': coalesce(sent.examined_on, DATE '0001-01-01'),
            'file_id': sent.file_id,
            'run_id': scored.run_id,
            'row_number': sent.row_number,
            'source_file_id': sent.source_file_id,
            'source_row_number': sent.source_row_number
        }) AS visit
    FROM sent
    JOIN store.files USING (file_id)
    JOIN store.scores AS scored
        ON scored.file_id = sent.source_file_id AND scored.row_number = sent.source_row_number
    WHERE files.status = 'loaded' AND sent.patient_id IS NOT NULL
    GROUP BY ALL
),

ineligible AS (
    -- A patient whom a newer row has put outside the study has no score in force.
    SELECT latest.study, latest.patient_id
    FROM store.exclusions AS newer
    JOIN store.files USING (file_id)
    JOIN latest ON latest.study = files.study AND latest.patient_id = newer.patient_id
    WHERE files.status = 'loaded'
        AND files.role = 'scoring'
        AND newer.is_visit
        AND (coalesce(newer.examined_on, latest.visit.examined_on), newer.file_id)
            > (latest.visit.examined_on, latest.visit.file_id)
),

stale AS (
    -- Newer is a later visit or, where the dates are equal or unknown, a row sent later.
    SELECT DISTINCT latest.study, latest.patient_id
    FROM store.quarantine AS bad
    JOIN store.files USING (file_id)
    JOIN latest ON latest.study = files.study AND latest.patient_id = bad.patient_id
    WHERE files.status = 'loaded'
        AND files.role = 'scoring'
        AND (coalesce(bad.examined_on, latest.visit.examined_on), bad.file_id, bad.row_number)
            >= (latest.visit.examined_on, latest.visit.file_id, latest.visit.row_number)
)

SELECT
    scores.* REPLACE (
        CASE source.status WHEN 'loaded' THEN scores.file_id ELSE resent.file_id END
            AS file_id,
        CASE source.status WHEN 'loaded' THEN scores.file_name ELSE resent.file_name END
            AS file_name,
        CASE source.status WHEN 'loaded' THEN scores.row_number ELSE latest.visit.row_number END
            AS row_number
    ),
    stale.patient_id IS NOT NULL AS is_stale
FROM latest
JOIN main.scores
    ON scores.file_id = latest.visit.source_file_id
    AND scores.row_number = latest.visit.source_row_number
    AND scores.run_id = latest.visit.run_id
    AND scores.patient_id = latest.patient_id
JOIN store.files AS source ON source.file_id = scores.file_id
JOIN store.files AS resent ON resent.file_id = latest.visit.file_id
LEFT JOIN stale ON stale.study = latest.study AND stale.patient_id = latest.patient_id
ANTI JOIN ineligible ON ineligible.study = latest.study AND ineligible.patient_id = latest.patient_id
