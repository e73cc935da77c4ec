-- One row per study and patient with an outcome: their follow-up as last reported, however long.
SELECT
    study,
    split_part(patient_id, chr(31), 1) AS patient_id,
    centre,
    coalesce(examined_on, first_visit) AS examined_on,
    outcome,
    died,
    outcome_on,
    CASE outcomes.role
        WHEN 'training' THEN coalesce(follow_up_days, outcome_on - outcomes.examined_on)
        ELSE coalesce(outcome_on - first_visit, follow_up_days)
    END AS follow_up_days,
    file_id,
    file_name
FROM store.outcomes
JOIN store.files USING (study, file_id)
LEFT JOIN store.first_visits USING (study, patient_id)
