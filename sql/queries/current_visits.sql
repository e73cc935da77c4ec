-- One row per visit in a study's loaded training files, in its latest version, and one per row
-- with no id, with the typed inputs and the file that it was last sent in.
WITH sent AS (
    SELECT rows.*, file_id AS sent_in, received_at::DATE AS received_on
    FROM store.rows
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = 'training' AND status = 'loaded' AND file_id <> $without_file
    QUALIFY patient_id IS NULL
        OR file_id = max(file_id) OVER (PARTITION BY patient_id, examined_on)
),

ineligible AS (
    SELECT exclusions.*
    FROM store.exclusions
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = 'training' AND status = 'loaded' AND file_id <> $without_file
        AND is_visit
)

SELECT DISTINCT ON (inputs.file_id, inputs.row_number)
    sent.patient_id, sent.examined_on, sent.centre, sent.outcome, sent.outcome_on,
    sent.at_limit, sent.digest, {follow_up} inputs.*
FROM sent
JOIN {inputs_table} AS inputs
    ON inputs.file_id = sent.source_file_id AND inputs.row_number = sent.source_row_number
-- A correction may show that the patient was not eligible after all.
ANTI JOIN ineligible
    ON ineligible.patient_id = sent.patient_id
    AND ineligible.examined_on IS NOT DISTINCT FROM sent.examined_on
    AND ineligible.file_id > sent.file_id
ORDER BY inputs.file_id, inputs.row_number, sent.file_id, sent.row_number
