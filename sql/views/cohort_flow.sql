-- One row per model and reason: what became of each row received for training, used or not.
SELECT trainings.study, model_id, role, is_used, reason, flow.n_rows, person_years
FROM store.cohort_flow AS flow
JOIN store.trainings USING (training_id)
LEFT JOIN store.models USING (training_id)
-- Rows that could give no model are accounted for too, until training runs again.
WHERE model_id IS NOT NULL OR (
    ground = 'failed_checks'
    AND training_id IN (SELECT max(training_id) FROM store.trainings WHERE is_nightly GROUP BY study)
)
