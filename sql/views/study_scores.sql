-- One row per row of this study scored by a model, with the typed inputs that the model saw.
SELECT {own}, inputs.* EXCLUDE (definition_id, file_id, row_number)
FROM main.scores
JOIN store.models USING (model_id)
JOIN ({inputs}) AS inputs USING (definition_id, file_id, row_number)
WHERE scores.study = {study}
