-- One row per file of $ids and model with a score that is in force and was never put right.
-- A file that corrects most of an earlier one's visits vouches for those that it leaves as they
-- were, such as the ones with a blank in the faulty column. So does one that corrects fewer,
-- if it was measured together with the rest and they no longer drift.
WITH sent_again AS (
    SELECT
        own.file_id,
        own.row_number,
        avg((later.digest <> own.digest)::INTEGER) OVER (PARTITION BY own.file_id, later.file_id)
            AS share_corrected
    FROM store.rows AS own
    JOIN store.rows AS later
        ON later.patient_id = own.patient_id
        AND later.examined_on IS NOT DISTINCT FROM own.examined_on
        AND later.file_id > own.file_id
    WHERE own.file_id IN $ids AND own.source_file_id = own.file_id AND later.file_id IN (
        SELECT file_id FROM store.files
        WHERE study = $study AND role = 'scoring' AND status = 'loaded')
),

steady_now AS (
    FROM ({left_as_they_were})
    WHERE mending_file_id IN (
        SELECT file_id FROM store.drift
        GROUP BY file_id HAVING count(distance) > 0 AND NOT bool_or(is_alert))
)

SELECT DISTINCT file_id, model_id
FROM store.current_scores
ANTI JOIN (FROM sent_again WHERE share_corrected > 0.5) AS vouched_for USING (file_id, row_number)
ANTI JOIN steady_now USING (file_id, row_number)
WHERE study = $study AND file_id IN $ids
