-- One row per patient in a study's outcomes files: the latest report.
SELECT
    patient_id,
    outcome,
    -- A time that is given with no date counts from the patient's first visit.
    coalesce(outcome_on, first_visit + ceil(follow_up_days)::INTEGER) AS outcome_on,
    follow_up_days,
    died,
    received_on,
    known_in,
    file_id AS sent_in,
    received_run_id AS reported_in,
    has_one_visit,
    -- A cumulative feed that repeats itself undoes no correction to a training row.
    known_in >= last_changed_in AS outranks_training
FROM store.current_outcomes
LEFT JOIN store.first_visits USING (study, patient_id)
WHERE study = $study AND role = 'outcomes'
