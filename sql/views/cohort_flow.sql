-- One row per model and reason: what became of each row received for training, used or not.
SELECT suites.study, model_id, role, is_used, reason, flow.n_rows, person_years
FROM store.cohort_flow AS flow
JOIN store.suites USING (suite_id)
LEFT JOIN store.models USING (suite_id)
-- Rows that could give no model are accounted for too, until training runs again.
WHERE model_id IS NOT NULL OR (
    ground = 'failed_checks'
    AND suite_id IN (SELECT max(suite_id) FROM store.suites WHERE is_nightly GROUP BY study)
)
