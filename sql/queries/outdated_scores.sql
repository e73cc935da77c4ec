-- One row per score in force that is to be made again, numbered so as to be read in batches: those
-- of $model_ids, and those from before $since_run.
CREATE OR REPLACE TEMP TABLE outdated AS
SELECT row_number() OVER (ORDER BY file_id, row_number) AS position, *
FROM (
    SELECT file_id, row_number, patient_id, examined_on, centre
    FROM store.current_scores
    JOIN store.scores USING (file_id, row_number, model_id)
    WHERE study = $study
    GROUP BY file_id, row_number, patient_id, examined_on, centre, model_id
    HAVING list_contains($model_ids::INTEGER[], model_id) OR max(run_id) < $since_run
)
