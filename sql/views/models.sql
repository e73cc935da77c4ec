-- One row per model: a learner fitted on one set of rows. A model never changes.
SELECT
    models.model_id,
    models.study,
    models.learner,
    models.smote,
    champions.model_id IS NOT NULL AS is_champion,
    coalesce(champions.is_pinned, false) AS is_pinned,
    model_id IN (SELECT model_id FROM store.shadows) AS is_shadow,
    model_id IN (SELECT model_id FROM store.starts) AS is_start,
    models.imported_at,
    models.start_model_id,
    models.decision,
    models.n_rows,
    models.n_events,
    models.auc,
    models.log_loss,
    models.fitted_at,
    models.run_id,
    definitions.version AS definition_version,
    definitions.body AS definition,
    (
        SELECT list(DISTINCT file_id ORDER BY file_id)
        FROM store.training_rows
        WHERE training_rows.training_id = models.training_id
    ) AS training_file_ids,
    models.settings,
    models.libraries,
    models.evidence
FROM store.models
JOIN store.definitions USING (definition_id)
LEFT JOIN store.champions USING (model_id)
