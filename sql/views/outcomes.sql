-- One row per study and patient with an outcome: their follow-up as last reported, however long.
WITH first_scored AS (
    SELECT study, patient_id, min(examined_on) AS first_visit
    FROM store.scores_in_force
    JOIN store.files USING (file_id)
    GROUP BY ALL
)

SELECT
    study,
    split_part(patient_id, chr(31), 1) AS patient_id,
    centre,
    coalesce(examined_on, first_visit) AS examined_on,
    outcome,
    died,
    outcome_on,
    coalesce(follow_up_days, outcome_on - coalesce(examined_on, first_visit)) AS follow_up_days,
    file_id,
    file_name
FROM store.outcomes
JOIN store.files USING (study, file_id)
LEFT JOIN first_scored USING (study, patient_id)
