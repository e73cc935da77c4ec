-- A cohort as of the index date, from the common tables of any format.

-- One row per patient who was alive, known to the hospital and of the study's ages on that day.
CREATE TABLE cohort AS
WITH first_seen AS (
    SELECT person, min(day) AS day
    FROM (SELECT person, starts_on AS day FROM periods UNION ALL SELECT person, happened_on FROM listed)
    GROUP BY person
)

SELECT
    person,
    patient_id,
    index_on,
    sex,
    born_on,
    died_on,
    date_sub('year', born_on, index_on) AS age,
    CASE
        WHEN is_dead AND coalesce(died_on <= index_on, true) THEN 'had died'
        WHEN coalesce(first_seen.day > index_on, true) THEN 'had no record yet'
        WHEN age NOT BETWEEN youngest AND oldest THEN 'were outside the study''s range of ages'
    END AS left_out
FROM patients
JOIN ids USING (person)
LEFT JOIN first_seen USING (person)
CROSS JOIN request;

-- Everything that a predictor may see. Nothing below reads a record by any other way.
CREATE VIEW history AS
SELECT used.*
FROM used, request
WHERE happened_on <= index_on
    -- A drug counts as long as its course reaches into the look-back.
    AND coalesce(greatest(happened_on, ended_on) >= index_on - within_days, true);

-- One row per patient and column that has a value.
CREATE TABLE predictors AS
WITH by_day AS (
    SELECT
        person,
        column_name,
        take,
        happened_on,
        CASE take
            -- Converted row by row. A bound, or a number in an unknown unit, gives no value.
            WHEN 'latest' THEN avg(value * factor + shift) FILTER (isfinite(value))
            -- On one day, a yes outweighs a no.
            ELSE max(means)
        END AS value
    FROM history
    LEFT JOIN units USING (column_name, unit)
    WHERE take IN ('latest', 'status', 'any', 'age_at_first')
    GROUP BY person, column_name, take, happened_on
)

SELECT
    person,
    column_name,
    CASE take
        WHEN 'age_at_first' THEN date_sub('year', any_value(born_on), min(happened_on))
        -- If the latest result is of no use, an older one does not take its place.
        ELSE arg_max_null(value, happened_on)
    END AS value
FROM by_day
JOIN cohort USING (person)
GROUP BY person, column_name, take;

-- One row per patient: the first event, the death or the end of observation after the index date.
CREATE VIEW follow_up AS
WITH observed AS (
    SELECT person, max(ends_on) FILTER (starts_on <= index_on) AS until
    FROM periods, request
    GROUP BY person
    UNION ALL
    -- Where a patient has no period at all, the last record marks its end.
    SELECT person, max(happened_on) FROM listed ANTI JOIN periods USING (person) GROUP BY person
),

events AS (
    SELECT person, min(happened_on) AS event_on
    FROM used, request
    WHERE take IN ('event', 'death') AND happened_on > index_on
    GROUP BY person
),

ends AS (
    SELECT
        person,
        index_on,
        died_on,
        event_on,
        -- A later event or death is not counted, as those who stayed well then were not seen either.
        least(coalesce(until, index_on), died_on, made_on, today) AS last_on
    FROM cohort
    LEFT JOIN observed USING (person)
    LEFT JOIN events USING (person)
    CROSS JOIN export
    CROSS JOIN (SELECT today FROM request)
)

SELECT
    person,
    coalesce(event_on <= last_on, false) AS outcome,
    least(event_on, last_on) - index_on AS follow_up_days,
    coalesce(died_on <= last_on, false) AND NOT outcome AS died
FROM ends;
