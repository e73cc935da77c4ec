-- One row per new row of an outcomes file whose time could count from several visits. A visit
-- from which it would end after the file came is not one of them.
SELECT reported.row_number
FROM store.rows AS reported
JOIN store.rows AS visit USING (patient_id)
JOIN store.files ON files.file_id = visit.file_id
WHERE reported.file_id = $id AND reported.source_file_id = $id AND reported.outcome_on IS NULL
    AND study = $study AND role <> 'outcomes' AND status = 'loaded'
    AND reported.follow_up_days <= $received_on - visit.examined_on
GROUP BY reported.row_number
HAVING min(visit.examined_on) < max(visit.examined_on)
ORDER BY reported.row_number
