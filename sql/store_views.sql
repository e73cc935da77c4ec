-- The private views that the public ones, and the longer queries, are built on.
-- DuckDB 1.1 must read them, so they use CASE: it cannot read a stored `if`.

-- The scores of loaded files, and those of withdrawn files' rows that a loaded file sent again.
CREATE OR REPLACE VIEW store.scores_in_force AS
FROM store.scores WHERE file_id IN (SELECT file_id FROM store.files WHERE status = 'loaded')
UNION ALL
FROM store.scores SEMI JOIN (
    SELECT source_file_id AS file_id, source_row_number AS row_number
    FROM store.rows
    WHERE source_file_id IN (SELECT file_id FROM store.files WHERE status = 'withdrawn')
        AND rows.file_id IN (SELECT file_id FROM store.files WHERE status = 'loaded')
) AS sent_again USING (file_id, row_number);

-- One row per row of any file, whatever became of it.
CREATE OR REPLACE VIEW store.patients_sent AS
SELECT file_id, row_number, patient_id, centre FROM store.rows
UNION ALL SELECT file_id, row_number, patient_id, centre FROM store.quarantine
UNION ALL SELECT file_id, row_number, patient_id, centre FROM store.exclusions
UNION ALL SELECT file_id, row_number, patient_id, centre FROM store.refused_rows;

-- One row per study with files: when its newest data came, and whether its feed is overdue now.
-- Its feed is the inbox. A file given to a command neither starts one nor shows that it is alive.
CREATE OR REPLACE VIEW store.feeds AS
WITH newest AS (
    SELECT
        study,
        coalesce(max(received_at) FILTER (role = 'scoring'), max(received_at)) AS data_at,
        max(received_at) FILTER (role = 'scoring' AND is_from_inbox) AS fed_at
    FROM store.files
    WHERE status <> 'refused'
    GROUP BY study
)

SELECT
    study,
    -- By the epoch, since other arithmetic with the clock needs an extension.
    coalesce((epoch_ms(now()) - epoch_ms(fed_at)) / 86400000 > days, false) AS is_overdue,
    CASE WHEN is_overdue THEN fed_at ELSE data_at END AS newest_data_at
FROM newest, (SELECT arg_max(overdue_after_days, run_id) AS days FROM store.runs);

-- The stored findings, and one that no run has been there to store: if the nights stop, a feed
-- falls overdue by the reader's clock.
CREATE OR REPLACE VIEW store.all_findings AS
FROM store.findings
UNION ALL BY NAME
SELECT
    study,
    'overdue_feed' AS kind,
    'caution' AS severity,
    'The feed is overdue, and no night has run since it fell due.' AS message,
    'Check that `cadrisk serve` is running, or run `cadrisk run`.' AS advice
FROM store.feeds
WHERE is_overdue AND study NOT IN (
    SELECT study FROM store.findings WHERE kind = 'overdue_feed' AND resolved_at IS NULL
);

CREATE OR REPLACE VIEW store.open_findings AS
FROM store.all_findings WHERE resolved_at IS NULL AND acknowledged_at IS NULL;

-- One row per patient's row that came to be scored, and was quarantined or refused.
CREATE OR REPLACE VIEW store.unscorable_rows AS
SELECT study, patient_id, centre, examined_on, file_id, row_number
FROM store.quarantine
JOIN store.files USING (file_id)
WHERE status = 'loaded' AND role = 'scoring'
UNION ALL BY NAME
SELECT files.study, patient_id, centre, delivery_id AS refused_in
FROM store.open_findings
JOIN store.files USING (file_id)
JOIN store.patients_sent USING (file_id)
WHERE kind = 'refused_file' AND role = 'scoring';

-- One row per loaded row that is outside the study as its champion has it, but was not as loaded.
CREATE OR REPLACE VIEW store.no_longer_eligible AS
SELECT file_id, row_number
FROM store.later_exclusions
SEMI JOIN (FROM store.models JOIN store.champions USING (model_id)) AS champions USING (definition_id);

-- One row per study and patient with a score in force. `latest` is the newest version of their
-- latest visit, and `previous` that of the visit before. It is stale if a newer row has no score.
CREATE OR REPLACE VIEW store.latest_visits AS
WITH received AS (
    -- A clock that is set back must not put a later file before an earlier one.
    SELECT file_id, max(received_at::DATE) OVER (ORDER BY file_id) AS received_on FROM store.files
),

sent AS (
    SELECT file_id, row_number, source_file_id, source_row_number, patient_id, examined_on
    FROM store.rows
    UNION ALL
    -- A row that was scored, and that a later version of the study has since quarantined.
    SELECT file_id, row_number, file_id, row_number, patient_id, examined_on
    FROM store.scores
    SEMI JOIN store.quarantine USING (file_id, row_number)
),

versions AS (
    -- A duplicate row stands for the score of the row that it repeats, so a patient whom a
    -- later file sent again keeps that score when the first file is withdrawn.
    SELECT
        files.study, files.delivery_id, sent.*, scored.run_id, scored.model_id, scored.risk, scored.band,
        -- The id without its centre. In each partition, so that a search by it is applied first.
        split_part(sent.patient_id, chr(31), 1) AS plain_id,
        -- A visit with no date counts as of the day on which it first came, and is its file's own.
        coalesce(sent.examined_on, received.received_on) AS day,
        CASE WHEN sent.examined_on IS NULL THEN sent.source_file_id ELSE 0 END AS undated_in
    FROM sent
    JOIN store.files USING (file_id)
    JOIN received ON received.file_id = sent.source_file_id
    JOIN store.scores AS scored
        ON scored.file_id = sent.source_file_id AND scored.row_number = sent.source_row_number
    WHERE files.status = 'loaded' AND sent.patient_id IS NOT NULL
),

-- Windows spill to disk. `max` of a struct does not, and fails at two million patients.
visits AS (
    FROM versions
    QUALIFY lag(file_id) OVER (
        PARTITION BY study, plain_id, patient_id, day, undated_in
        ORDER BY file_id DESC, run_id DESC, row_number DESC
    ) IS NULL
),

ranked AS (
    SELECT
        study,
        plain_id,
        patient_id,
        struct_pack(day, delivery_id, file_id, run_id, row_number, source_file_id,
            source_row_number, model_id, risk, band) AS latest,
        {'risk': lead(risk) OVER newest_first, 'band': lead(band) OVER newest_first} AS previous
    FROM visits
    WINDOW newest_first AS (
        PARTITION BY study, plain_id, patient_id
        ORDER BY day DESC, file_id DESC, run_id DESC, row_number DESC
    )
    QUALIFY lag(file_id) OVER newest_first IS NULL
)

-- Joins, since a correlated subquery would rank every patient before looking for one.
SELECT ranked.*, count(bad.study) > 0 AS is_stale
FROM ranked
-- A patient whom a newer row has put outside the study has no score in force.
ANTI JOIN (
    FROM store.exclusions JOIN store.files USING (file_id)
    WHERE status = 'loaded' AND role = 'scoring' AND is_visit
) AS newer
    ON newer.study = ranked.study AND newer.patient_id = ranked.patient_id
    AND (coalesce(newer.examined_on, latest.day), newer.file_id) > (latest.day, latest.file_id)
ANTI JOIN store.no_longer_eligible AS outside
    ON outside.file_id = latest.source_file_id AND outside.row_number = latest.source_row_number
LEFT JOIN store.unscorable_rows AS bad
    ON bad.study = ranked.study AND split_part(bad.patient_id, chr(31), 1) = ranked.plain_id
    -- A row with no centre may be of any centre's patient with its id.
    AND (bad.patient_id = ranked.patient_id
        OR bad.centre IS NULL AND NOT contains(bad.patient_id, chr(31)))
    AND CASE
        WHEN bad.file_id IS NULL THEN bad.refused_in > latest.delivery_id
        -- Newer is a later visit or, where the dates are equal or unknown, a row sent later.
        ELSE (coalesce(bad.examined_on, latest.day), bad.file_id, bad.row_number)
            >= (latest.day, latest.file_id, latest.row_number)
    END
GROUP BY ALL;

-- One row per score that people may act on now: each patient's latest, and the newest of each row
-- that has no id.
CREATE OR REPLACE VIEW store.current_scores AS
SELECT study, latest.source_file_id AS file_id, latest.source_row_number AS row_number,
    latest.model_id AS model_id
FROM store.latest_visits
UNION ALL
SELECT study, file_id, row_number, arg_max(model_id, scores.run_id)
FROM store.scores
JOIN store.files USING (file_id)
ANTI JOIN store.no_longer_eligible USING (file_id, row_number)
WHERE patient_id IS NULL AND status = 'loaded'
GROUP BY study, file_id, row_number;

-- One row per study, patient and role of file: their outcome in the latest such file. Within it an
-- event outranks health, and then comes the first event, or else the longest follow-up.
-- Health up to some day says nothing of what an earlier file told of a later one, so an old
-- extract that comes late, or again, undoes no event.
CREATE OR REPLACE VIEW store.current_outcomes AS
WITH sent AS NOT MATERIALIZED (
    SELECT study, role, patient_id, centre, outcome, outcome_on, follow_up_days, died, file_id,
        CASE WHEN role = 'training' THEN examined_on END AS examined_on,
        received_run_id,
        received_at::DATE AS received_on,
        coalesce(follow_up_days, outcome_on - DATE '1970-01-01') AS last_day
    FROM store.rows
    JOIN store.files USING (file_id)
    WHERE role <> 'scoring' AND status = 'loaded' AND patient_id IS NOT NULL
),

-- Of a patient who has always been well, only the longest follow-up can count. Leaving out the rest
-- spares the windows below most of a cumulative feed.
always_well AS (
    SELECT study, role, patient_id, max(outcome_on) AS until, max(follow_up_days) AS days
    FROM sent
    WHERE role = 'outcomes'
    GROUP BY ALL
    HAVING NOT bool_or(outcome OR died IS TRUE)
),

reports AS (
    SELECT sent.*
    FROM sent
    LEFT JOIN always_well USING (study, role, patient_id)
    WHERE coalesce(outcome_on = until, follow_up_days = days, true)
    WINDOW earlier_files AS (
        PARTITION BY study, role, patient_id ORDER BY file_id
        RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
    QUALIFY role = 'training' OR outcome OR died OR coalesce(
        outcome_on >= max(outcome_on) OVER earlier_files,
        -- A time that has a date may count from a later visit.
        outcome_on IS NOT NULL OR follow_up_days >= max(follow_up_days) OVER earlier_files,
        true
    )
),

-- A report of health takes back any event before it, and so starts a new spell.
spells AS (
    SELECT *, count(*) FILTER (NOT outcome AND died IS NOT TRUE) OVER (
        PARTITION BY study, role, patient_id ORDER BY file_id
    ) AS spell
    FROM reports
),

first_events AS (
    SELECT
        *,
        file_id > min(file_id) FILTER (outcome) OVER spell AS follows_event,
        min(received_on) FILTER (outcome) OVER spell AS event_reported_on,
        CASE
            WHEN outcome_on IS NULL
                THEN follow_up_days - min(follow_up_days) FILTER (outcome) OVER spell
            ELSE outcome_on - min(outcome_on) FILTER (outcome) OVER spell
        END AS days_since_event
    FROM spells
    WINDOW spell AS (PARTITION BY study, role, patient_id, spell)
),

-- Follow-up ended at the first event, so a later death corrects nothing. Nor does another event
-- that is too late to be the same one with its date put right.
first_endings AS (
    SELECT * EXCLUDE (spell, follows_event, event_reported_on, days_since_event)
    FROM first_events
    WHERE NOT coalesce(
        role = 'outcomes' AND follows_event AND CASE
            WHEN outcome THEN outcome_on > event_reported_on OR days_since_event > 366
            WHEN died THEN days_since_event > 0
        END,
        false
    )
)

SELECT DISTINCT ON (study, role, patient_id)
    * EXCLUDE (last_day),
    -- A cumulative feed repeats an event, but each later day of health is news.
    min(received_run_id) OVER (
        PARTITION BY study, role, patient_id, outcome, CASE WHEN outcome THEN NULL ELSE last_day END
    ) AS known_in
FROM first_endings
ORDER BY file_id DESC, outcome DESC, died IS TRUE DESC,
    CASE WHEN outcome THEN -last_day ELSE last_day END DESC;

-- One row per study and patient whom an outcomes file lists: the visits that it may be about.
CREATE OR REPLACE VIEW store.first_visits AS
WITH sent AS NOT MATERIALIZED (FROM store.rows JOIN store.files USING (file_id))

SELECT
    study,
    patient_id,
    min(examined_on) AS first_visit,
    count(examined_on) IN (0, count(*)) AND first_visit IS NOT DISTINCT FROM max(examined_on)
        AS has_one_visit,
    max(received_run_id) FILTER (role = 'training' AND source_file_id = file_id) AS last_changed_in
FROM sent
SEMI JOIN (FROM sent WHERE role = 'outcomes') AS reported USING (study, patient_id)
WHERE role <> 'outcomes' AND status = 'loaded'
GROUP BY study, patient_id;

-- One row per study and patient with any outcome. An outcomes file outranks a training file,
-- but for an event or a death that was sent later, or that came after its last news of health.
-- Nor does an ending outrank a training file's earlier event.
CREATE OR REPLACE VIEW store.outcomes AS
SELECT DISTINCT ON (study, patient_id)
    *, CASE WHEN outcome THEN 'event' WHEN died THEN 'died' END AS ending
FROM store.current_outcomes
WINDOW patient AS (PARTITION BY study, patient_id)
QUALIFY role = 'training' OR CASE
    WHEN ending IS NULL THEN coalesce(
        outcome_on >= max(coalesce(examined_on + follow_up_days::INTEGER, outcome_on))
            FILTER (outcome OR died) OVER patient,
        outcome_on IS NOT NULL
            OR follow_up_days >= max(follow_up_days) FILTER (outcome OR died) OVER patient,
        true
    )
    ELSE coalesce(
        outcome_on <= min(coalesce(examined_on + follow_up_days::INTEGER, outcome_on))
            FILTER (outcome AND role = 'training') OVER patient,
        follow_up_days <= min(follow_up_days) FILTER (outcome AND role = 'training') OVER patient,
        true
    )
END
ORDER BY (role = 'outcomes' OR ending IS NOT NULL) DESC, file_id DESC;

-- One row per score, with its study, its file's name and its verdict. Of the two severities, the
-- graver sorts last.
CREATE OR REPLACE VIEW store.score_verdicts AS
WITH by_study AS (
    SELECT study, max(severity) AS severity FROM store.open_findings
    WHERE touched_file_ids IS NULL AND touched_model_ids IS NULL GROUP BY study
),

by_file AS (
    SELECT file_id, max(severity) AS severity
    FROM (SELECT unnest(touched_file_ids) AS file_id, severity FROM store.open_findings)
    GROUP BY file_id
),

by_model AS (
    SELECT model_id, max(severity) AS severity
    FROM (SELECT unnest(touched_model_ids) AS model_id, severity FROM store.open_findings)
    GROUP BY model_id
)

SELECT
    files.study,
    scores.file_id,
    files.file_name,
    scores.* EXCLUDE (file_id),
    CASE
        WHEN 'do_not_use' IN (by_study.severity, by_file.severity, by_model.severity)
            THEN 'do_not_use'
        WHEN coalesce(by_study.severity, by_file.severity, by_model.severity, caution) IS NOT NULL
            THEN 'caution'
        ELSE 'use'
    END AS verdict
FROM store.scores
JOIN store.files USING (file_id)
LEFT JOIN by_study ON by_study.study = files.study
LEFT JOIN by_file ON by_file.file_id = scores.file_id
LEFT JOIN by_model ON by_model.model_id = scores.model_id;

-- The same, with the reasons in words.
CREATE OR REPLACE VIEW store.judged_scores AS
SELECT scores.* REPLACE (
    first_reason.words AS reason_1,
    second_reason.words AS reason_2,
    third_reason.words AS reason_3
)
FROM store.score_verdicts AS scores
LEFT JOIN store.reasons AS first_reason ON first_reason.reason_id = scores.reason_1
LEFT JOIN store.reasons AS second_reason ON second_reason.reason_id = scores.reason_2
LEFT JOIN store.reasons AS third_reason ON third_reason.reason_id = scores.reason_3;

-- A score is stale if a newer row of its patient has none, which calls for caution at least.
CREATE OR REPLACE MACRO store.allowing_for_staleness(verdict, is_stale) AS
CASE WHEN verdict = 'use' AND is_stale THEN 'caution' ELSE verdict END;

-- One row per model and withdrawn file that it learnt from. A row that a loaded file has too is no
-- loss.
CREATE OR REPLACE VIEW store.tainted_models AS
WITH sent AS NOT MATERIALIZED (
    SELECT rows.*, study, role, status, received_run_id, withdrawn_run_id,
        coalesce(follow_up_days, outcome_on - examined_on) AS days
    FROM store.rows JOIN store.files USING (file_id)
),

lost AS (
    FROM (FROM sent WHERE status = 'withdrawn') AS gone
    ANTI JOIN (FROM sent WHERE status = 'loaded') AS kept
        ON kept.study = gone.study AND kept.role = gone.role AND kept.digest = gone.digest
        AND kept.patient_id IS NOT DISTINCT FROM gone.patient_id
),

lost_to_training AS (
    SELECT training_id, lost.file_id, received_run_id, withdrawn_run_id
    FROM lost
    JOIN store.training_rows AS learnt
        ON learnt.file_id = lost.source_file_id AND learnt.row_number = lost.source_row_number
    UNION
    -- An outcome is learnt as that of the patient's scored row, or as a change to their training
    -- row: another outcome, longer follow-up or an earlier ending.
    SELECT training_id, lost.file_id, lost.received_run_id, lost.withdrawn_run_id
    FROM lost
    JOIN sent AS scored USING (study, patient_id)
    JOIN store.training_rows AS learnt
        ON learnt.file_id = scored.file_id AND learnt.row_number = scored.row_number
    WHERE lost.role = 'outcomes' AND (lost.outcome OR NOT learnt.outcome) AND (
        scored.role = 'scoring'
        OR learnt.outcome <> scored.outcome AND learnt.outcome = lost.outcome
        OR learnt.follow_up_days > scored.days
        OR learnt.follow_up_days < scored.days AND (learnt.outcome OR learnt.died)
    )
)

SELECT DISTINCT study, model_id, file_id
FROM store.models
JOIN lost_to_training USING (training_id)
WHERE models.run_id BETWEEN received_run_id AND withdrawn_run_id;
