-- One row per score of a study that an outcome could judge: those with a patient id, but for
-- rows that are only in withdrawn files, and for the scores of models that learnt from one.
WITH fitted_on AS (
    SELECT DISTINCT model_id, patient_id
    FROM store.models
    JOIN store.training_rows USING (training_id)
    JOIN store.rows USING (file_id, row_number)
    WHERE study = $study
)

SELECT
    scores.patient_id,
    file_id,
    row_number,
    examined_on,
    received_at::DATE AS loaded_on,
    scores.run_id,
    model_id,
    models.definition_id,
    risk,
    fitted_on.patient_id IS NOT NULL AS was_fitted_on
FROM store.scores_in_force AS scores
JOIN store.files USING (file_id)
JOIN store.models USING (study, model_id)
LEFT JOIN fitted_on USING (model_id, patient_id)
WHERE study = $study AND scores.patient_id IS NOT NULL
    AND model_id NOT IN (SELECT model_id FROM store.tainted_models)
