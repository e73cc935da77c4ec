-- One row per patient, or row with no id, that one night's `scorings` hold: the score of their
-- latest visit among them, in its latest version. A visit with no date counts as today's.
CREATE OR REPLACE TEMP TABLE cohort AS
WITH scored AS (
    SELECT
        file_id, row_number, patient_id, examined_on, risk, reason_1, reason_2, reason_3,
        missing_inputs, unusual_inputs
    FROM store.scores_in_force
    SEMI JOIN scorings USING (file_id, run_id)
),

repeated AS (
    SELECT patient_id FROM scored GROUP BY patient_id HAVING count(patient_id) > 1
)

FROM scored ANTI JOIN repeated USING (patient_id)
UNION ALL
(
    SELECT DISTINCT ON (patient_id) *
    FROM scored SEMI JOIN repeated USING (patient_id)
    ORDER BY examined_on DESC NULLS FIRST, file_id DESC, row_number DESC
)
