-- One row per training visit that is to stay censored, with the report of health that it keeps.
-- Its event or death came after that report, and most of the well beside it have had no news.
-- Were it counted, only those who fell ill would be followed for longer: informative censoring.
WITH versions AS (
    SELECT
        patient_id, examined_on, outcome, outcome_on, follow_up_days, died,
        file_id AS sent_in,
        received_at::DATE AS received_on,
        outcome OR died IS TRUE AS has_ended,
        coalesce(
            follow_up_days,
            outcome_on - examined_on,
            if(has_ended, NULL, received_on - examined_on)
        ) AS days
    FROM store.rows
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = 'training' AND status = 'loaded' AND file_id <> $without_file
        AND patient_id IS NOT NULL
),

unfinished AS (
    SELECT
        *,
        last_value(has_ended) OVER visit AS ends_later,
        coalesce(last_value(days) OVER visit > days, false) AS is_lengthened,
        sent_in = max(sent_in) FILTER (NOT has_ended) OVER visit AS is_last_of_health
    FROM versions
    WINDOW visit AS (
        PARTITION BY patient_id, examined_on ORDER BY sent_in
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    )
    QUALIFY NOT has_ended AND days < $horizon_days
),

selective AS (
    SELECT sent_in
    FROM unfinished
    GROUP BY sent_in
    HAVING avg(ends_later::INTEGER) FILTER (is_lengthened) > 0.5
        AND avg(is_lengthened::INTEGER) < $min_share_known
)

SELECT DISTINCT ON (patient_id, examined_on)
    patient_id, examined_on, outcome, outcome_on, follow_up_days, died, sent_in, received_on
FROM unfinished
SEMI JOIN selective USING (sent_in)
WHERE is_last_of_health AND is_lengthened AND ends_later
