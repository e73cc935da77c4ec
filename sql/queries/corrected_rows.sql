-- One row per scored row in `known`, with its outcome: the visit's latest version that came
-- before any outcome did. One sent afterwards may describe the patient after the event.
WITH first_reports AS (
    SELECT patient_id, min(received_run_id) AS reported_in
    FROM store.rows
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = 'outcomes' AND status = 'loaded'
    GROUP BY patient_id
),

versions AS (
    SELECT rows.*, received_run_id
    FROM store.rows
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = 'scoring' AND status = 'loaded'
)

SELECT DISTINCT ON (scored.patient_id)
    versions.source_file_id AS file_id,
    versions.source_row_number AS row_number,
    known.outcome,
    known.follow_up_days,
    known.died
FROM known
JOIN store.rows AS scored USING (file_id, row_number)
JOIN first_reports USING (patient_id)
JOIN versions
    ON versions.patient_id = scored.patient_id
    AND versions.examined_on IS NOT DISTINCT FROM scored.examined_on
ORDER BY scored.patient_id, versions.received_run_id < reported_in DESC, versions.file_id DESC
