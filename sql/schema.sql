-- The tables, in today's format. Analysts read the views over them, which are the public surface.
-- Times are UTC. A row of a file is known everywhere by (file_id, row_number).
-- `patient_id` is the patient's key, which `warehouse/patients.py` explains.
-- Ids, digests and risks hardly compress, and trying takes a third of the time to store them.
-- The tables with a row per patient have no keys, whose indexes would have to fit in memory.

CREATE SCHEMA store;

-- Holds one table of typed inputs for each version of each study: inputs.definition_ID.
CREATE SCHEMA inputs;

-- One row: which migrations have run, and which text the views were made from.
CREATE TABLE store.format (version INTEGER PRIMARY KEY, views_digest VARCHAR);

CREATE TABLE store.runs (
    run_id INTEGER PRIMARY KEY,
    command VARCHAR NOT NULL,
    flow_run_id UUID,                    -- Prefect's id for it, where it ran as a flow
    started_at TIMESTAMP NOT NULL,
    finished_at TIMESTAMP,
    status VARCHAR NOT NULL CHECK (status IN ('running', 'completed', 'failed')),
    problems VARCHAR,
    overdue_after_days DOUBLE NOT NULL,
    mail_status VARCHAR CHECK (mail_status IN ('sent', 'failed')),
    mail_problem VARCHAR
);

-- A log, which is only ever added to. Its order is its only key.
CREATE TABLE store.audit (
    happened_at TIMESTAMP NOT NULL,
    actor VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    study VARCHAR,
    reason VARCHAR NOT NULL
);

-- One row per version of a study. `body` is the whole definition as JSON.
CREATE TABLE store.definitions (
    definition_id INTEGER PRIMARY KEY,
    study VARCHAR NOT NULL,
    version INTEGER NOT NULL,
    body VARCHAR NOT NULL,
    UNIQUE (study, version)
);

-- One row per change to a version that leaves its meaning alone, and so needs no retraining.
CREATE TABLE store.revisions (
    definition_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    body VARCHAR NOT NULL,
    rewords_scores BOOLEAN NOT NULL,     -- its bands or labels differ
    PRIMARY KEY (definition_id, run_id)
);

-- One row per file seen in an inbox.
CREATE TABLE store.inbox (
    study VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    stamp VARCHAR NOT NULL,
    sha256 VARCHAR NOT NULL,
    place VARCHAR,                       -- a digest of its path
    is_present BOOLEAN NOT NULL DEFAULT true,
    PRIMARY KEY (study, role, stamp)
);

-- The studies whose ids are shared by all centres, unless their definition says otherwise.
CREATE TABLE store.shared_ids (study VARCHAR PRIMARY KEY);

-- One row per file. Ids rise in the order in which files were received.
CREATE TABLE store.files (
    file_id INTEGER PRIMARY KEY,
    study VARCHAR NOT NULL,
    role VARCHAR NOT NULL CHECK (role IN ('training', 'scoring', 'outcomes')),
    file_name VARCHAR NOT NULL,
    sha256 VARCHAR NOT NULL,
    received_at TIMESTAMP NOT NULL,
    name_may_travel BOOLEAN NOT NULL DEFAULT false,  -- it cannot be a patient's name or id
    is_from_inbox BOOLEAN NOT NULL DEFAULT true,
    received_run_id INTEGER,             -- the run that first read it
    run_id INTEGER NOT NULL,             -- the run that loaded or refused it
    withdrawn_run_id INTEGER,
    delivery_id INTEGER,                 -- rises each time that any content is sent, or sent again
    definition_id INTEGER NOT NULL,      -- the version that it was last typed under
    status VARCHAR NOT NULL CHECK (status IN ('loaded', 'refused', 'withdrawn')),
    problem VARCHAR CHECK (problem IS NOT NULL OR status <> 'refused'),
    is_contradictory BOOLEAN NOT NULL,   -- refused for its outcomes or a critical expectation
    is_overruled BOOLEAN NOT NULL,       -- an analyst overruled that on record
    is_scored BOOLEAN NOT NULL,
    is_judged BOOLEAN NOT NULL DEFAULT true,  -- false while it waits for its study's expectations
    cells VARCHAR,                       -- its folder under private/cells
    also_typed_under INTEGER[] NOT NULL, -- later versions that its rows were typed for training
    extra_columns VARCHAR[] NOT NULL,
    notes VARCHAR[] NOT NULL,
    rows_accepted BIGINT NOT NULL,
    rows_quarantined BIGINT NOT NULL,
    ends_with_line_end BOOLEAN,          -- NULL where its format or its last cell shows nothing
    rows_excluded BIGINT NOT NULL DEFAULT 0,
    rows_duplicate BIGINT NOT NULL
);

-- One row per accepted or duplicate row. A duplicate's `source` is the accepted row that it
-- repeats, and an accepted row is its own source. Inputs and scores are kept for sources alone.
-- A file that is withdrawn, or refused after it was typed, keeps its rows: mind its status.
CREATE TABLE store.rows (
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL,
    source_file_id INTEGER NOT NULL,
    source_row_number BIGINT NOT NULL,
    patient_id VARCHAR USING COMPRESSION uncompressed,
    examined_on DATE,
    centre VARCHAR,
    outcome BOOLEAN,
    outcome_on DATE,
    follow_up_days DOUBLE,
    died BOOLEAN,
    at_limit VARCHAR,                    -- the columns that were given as a limit, such as >500
    digest UBIGINT NOT NULL USING COMPRESSION uncompressed
);

CREATE TABLE store.quarantine (
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL,
    patient_id VARCHAR,
    examined_on DATE,
    column_name VARCHAR,
    value VARCHAR,
    message VARCHAR NOT NULL,
    -- A ragged or erased row's cells are not kept, so no later version can judge it again.
    has_cells BOOLEAN NOT NULL DEFAULT true,
    centre VARCHAR
);

-- One row per row of a file that was refused before its rows were stored: whose it was.
CREATE TABLE store.refused_rows (
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL,
    patient_id VARCHAR,
    centre VARCHAR
);

-- One row per row that its study leaves out, with the first reason.
CREATE TABLE store.exclusions (
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL,
    patient_id VARCHAR,
    examined_on DATE,
    message VARCHAR NOT NULL,
    -- An ineligible visit supersedes what came before it. Another form's row says nothing.
    is_visit BOOLEAN NOT NULL,
    centre VARCHAR
);

-- One row per loaded row and later version of its study that would have left it out.
CREATE TABLE store.later_exclusions (
    definition_id INTEGER NOT NULL,
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL
);

-- One row per file and expectation of its study. A study may have two alike, so it has no key.
CREATE TABLE store.expectation_results (
    file_id INTEGER NOT NULL,
    expectation VARCHAR NOT NULL,        -- its type, as Great Expectations spells it
    column_name VARCHAR,
    success BOOLEAN NOT NULL,
    severity VARCHAR NOT NULL CHECK (severity IN ('info', 'warning', 'critical')),
    message VARCHAR NOT NULL             -- a sentence that holds no patient's value
);

-- One row per training of the suite. A run that arrives at the same `recipe` reuses it.
CREATE TABLE store.trainings (
    training_id INTEGER PRIMARY KEY,
    study VARCHAR NOT NULL,
    run_id INTEGER NOT NULL,
    definition_id INTEGER NOT NULL,
    is_nightly BOOLEAN NOT NULL,         -- not one learner, run to be promoted or rebuilt
    recipe VARCHAR,
    ground VARCHAR,                      -- the kind of decision that the gate took
    decision VARCHAR NOT NULL
);

-- Each outcome is as of the horizon, and has a time unless it is a plain yes or no.
CREATE TABLE store.training_rows (
    training_id INTEGER NOT NULL,
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL,
    outcome BOOLEAN NOT NULL,
    follow_up_days DOUBLE,
    died BOOLEAN,
    fold INTEGER,
    risk DOUBLE                          -- out of fold and calibrated, by the training's model if any
);

-- One row per cross-validation and reason: what became of the rows received for training.
CREATE TABLE store.cohort_flow (
    training_id INTEGER NOT NULL,
    role VARCHAR NOT NULL CHECK (role IN ('training', 'outcomes')),
    is_used BOOLEAN NOT NULL,
    reason VARCHAR NOT NULL,
    n_rows BIGINT NOT NULL CHECK (n_rows > 0),
    person_years DOUBLE,
    PRIMARY KEY (training_id, role, reason)
);

CREATE TABLE store.leaderboard (
    training_id INTEGER NOT NULL,
    learner VARCHAR NOT NULL,
    smote BOOLEAN NOT NULL,
    rank INTEGER,
    auc DOUBLE, auc_low DOUBLE, auc_high DOUBLE,
    log_loss DOUBLE, log_loss_low DOUBLE, log_loss_high DOUBLE,
    brier DOUBLE, brier_low DOUBLE, brier_high DOUBLE,
    accuracy DOUBLE, accuracy_low DOUBLE, accuracy_high DOUBLE,
    precision DOUBLE, precision_low DOUBLE, precision_high DOUBLE,
    recall DOUBLE, recall_low DOUBLE, recall_high DOUBLE,
    specificity DOUBLE, specificity_low DOUBLE, specificity_high DOUBLE,
    f1 DOUBLE, f1_low DOUBLE, f1_high DOUBLE,
    mcc DOUBLE, mcc_low DOUBLE, mcc_high DOUBLE,
    seconds DOUBLE,
    note VARCHAR,
    problem VARCHAR,
    PRIMARY KEY (training_id, learner, smote)
);

CREATE TABLE store.models (
    model_id INTEGER PRIMARY KEY,
    study VARCHAR NOT NULL,
    training_id INTEGER NOT NULL,
    definition_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    fitted_at TIMESTAMP NOT NULL,
    learner VARCHAR NOT NULL,
    smote BOOLEAN NOT NULL,
    is_rebuilt BOOLEAN NOT NULL,         -- stands in for a model whose file was unusable
    decision VARCHAR NOT NULL,
    sha256 VARCHAR NOT NULL,
    holds_patients BOOLEAN NOT NULL,
    is_public BOOLEAN NOT NULL,
    is_synthetic BOOLEAN NOT NULL,
    n_rows BIGINT NOT NULL,
    n_events BIGINT NOT NULL CHECK (n_events BETWEEN 0 AND n_rows),
    auc DOUBLE,
    log_loss DOUBLE,
    evidence VARCHAR,                    -- these two are NULL for a model of no rows
    description VARCHAR,
    settings VARCHAR NOT NULL,
    libraries VARCHAR NOT NULL,
    rows_digest VARCHAR NOT NULL,        -- of the training rows and the definition
    replaced_model_id INTEGER,           -- where a rollback leads
    -- Its training then has no rows, its figures are from elsewhere, and its digest is the export's.
    imported_at TIMESTAMP,
    start_model_id INTEGER               -- the imported model that it corrects
);

-- One row per study that has a champion. `gate_model_id` is the gate's own last choice, which
-- differs from `model_id` while an analyst has pinned another.
CREATE TABLE store.champions (
    study VARCHAR PRIMARY KEY,
    model_id INTEGER NOT NULL,
    is_pinned BOOLEAN NOT NULL,
    gate_model_id INTEGER
);

-- One row per study whose default learner starts from an imported model.
CREATE TABLE store.starts (study VARCHAR PRIMARY KEY, model_id INTEGER NOT NULL);

-- One row per study with a model that scores beside its champion.
CREATE TABLE store.shadows (
    study VARCHAR PRIMARY KEY,
    model_id INTEGER NOT NULL,
    problem VARCHAR                      -- why it last failed to score
);

-- One row per scored row and shadow. `risk` is NULL where the shadow has none.
CREATE TABLE store.shadow_scores (
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL,
    model_id INTEGER NOT NULL,
    risk DOUBLE USING COMPRESSION uncompressed
);

-- One row per wording. Scores repeat a few thousand sentences, so they hold only its id.
CREATE TABLE store.reasons (
    reason_id INTEGER PRIMARY KEY,
    definition_id INTEGER NOT NULL,
    code SMALLINT NOT NULL,
    value DOUBLE NOT NULL,
    column_name VARCHAR NOT NULL,
    raises BOOLEAN NOT NULL,
    words VARCHAR NOT NULL
);

CREATE TABLE store.scores (
    file_id INTEGER NOT NULL,
    row_number BIGINT NOT NULL,
    patient_id VARCHAR USING COMPRESSION uncompressed,
    examined_on DATE,
    run_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    scored_at TIMESTAMP NOT NULL,
    risk DOUBLE NOT NULL USING COMPRESSION uncompressed,
    risk_low DOUBLE USING COMPRESSION uncompressed,
    risk_high DOUBLE USING COMPRESSION uncompressed,
    band VARCHAR NOT NULL,
    clinical_risk DOUBLE USING COMPRESSION uncompressed,
    clinical_note VARCHAR,
    reason_1 INTEGER,
    reason_2 INTEGER,
    reason_3 INTEGER,
    missing_inputs VARCHAR,
    unusual_inputs VARCHAR,
    centre VARCHAR,
    caution VARCHAR
);

-- One row per scored file, model and column. Rows with no file pool several, so it has no key.
CREATE TABLE store.drift (
    study VARCHAR NOT NULL,
    run_id INTEGER NOT NULL,
    file_id INTEGER,
    column_name VARCHAR NOT NULL,
    distance DOUBLE,
    is_alert BOOLEAN NOT NULL,
    description VARCHAR,
    model_id INTEGER,
    pooled_file_ids INTEGER[],
    baseline_file_ids INTEGER[]          -- NULL where it was set against training rows
);

-- One row per model with known outcomes, as of the latest night.
CREATE TABLE store.observed (
    study VARCHAR NOT NULL,
    model_id INTEGER PRIMARY KEY,
    n_rows BIGINT NOT NULL,
    n_events BIGINT,
    auc DOUBLE,
    observed_over_expected DOUBLE,
    is_selective BOOLEAN NOT NULL
);

-- One row per doubt. It is open until it is resolved or acknowledged, and a cause that comes back
-- after it was resolved is a new one.
CREATE TABLE store.findings (
    finding_id INTEGER PRIMARY KEY,
    study VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    severity VARCHAR NOT NULL CHECK (severity IN ('caution', 'do_not_use')),
    message VARCHAR NOT NULL,
    advice VARCHAR NOT NULL,
    file_id INTEGER,
    model_id INTEGER,
    occasion INTEGER NOT NULL,           -- tells a fault that happens again from one that goes on
    touched_file_ids INTEGER[],          -- with neither list, it touches all the study's scores
    touched_model_ids INTEGER[],
    run_id INTEGER NOT NULL,
    opened_at TIMESTAMP NOT NULL,
    resolved_at TIMESTAMP,
    acknowledged_at TIMESTAMP CHECK (acknowledged_at IS NULL OR severity = 'caution'),
    acknowledged_by VARCHAR,
    acknowledgement VARCHAR
);

-- One row per study and night, and per command that changed the verdict.
CREATE TABLE store.verdicts (
    study VARCHAR NOT NULL,
    run_id INTEGER NOT NULL,
    verdict VARCHAR NOT NULL CHECK (verdict IN ('use', 'caution', 'do_not_use')),
    reasons VARCHAR NOT NULL,
    -- Until a night has told all that it had to, the next one tells it again.
    is_delivered BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (study, run_id)
);

CREATE TABLE store.replications (
    paper VARCHAR NOT NULL,
    cohort VARCHAR NOT NULL,
    learner VARCHAR NOT NULL,
    protocol VARCHAR NOT NULL CHECK (protocol IN ('as_published', 'leak_free')),
    stage VARCHAR,
    smote BOOLEAN,
    metric VARCHAR NOT NULL,
    published DOUBLE,
    measured DOUBLE,
    measured_low DOUBLE,
    measured_high DOUBLE,
    n_seeds INTEGER,
    is_reached BOOLEAN,
    is_headline BOOLEAN,
    is_quick BOOLEAN,
    UNIQUE (paper, cohort, learner, protocol, stage, smote, metric)
);

-- One row per successful extract of a source.
CREATE TABLE store.extracts (
    source_key VARCHAR NOT NULL,         -- a digest of what the source asks for
    run_id INTEGER NOT NULL,
    n_rows BIGINT NOT NULL,
    next_since VARCHAR,                  -- as text, since the source's clock may have no zone
    unmatched VARCHAR[] NOT NULL,        -- a cohort's columns whose code lists matched nobody
    PRIMARY KEY (source_key, run_id)
);

-- One row per validation. It holds figures, and no patient.
CREATE TABLE store.validations (
    validation_id INTEGER PRIMARY KEY,
    study VARCHAR NOT NULL,
    model_id INTEGER,                    -- NULL for a clinical score that is not a stored model
    run_id INTEGER NOT NULL,
    validated_at TIMESTAMP NOT NULL,
    file_name VARCHAR,                   -- NULL where it may be a patient's name or id
    sha256 VARCHAR NOT NULL,
    n_left_out BIGINT NOT NULL,
    assessment VARCHAR NOT NULL
);
