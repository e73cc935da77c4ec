-- Lists the staged rows that are duplicates, and moves those that conflict to quarantine.

-- One row per visit that the file gives more than once.
CREATE OR REPLACE TEMP TABLE repeated_visits AS
WITH repeated_ids AS (
    SELECT patient_id FROM staged GROUP BY patient_id HAVING count(*) > 1
)
SELECT
    patient_id,
    examined_on,
    min(row_number) AS first_row_number,
    count(DISTINCT digest) > 1 AS is_conflicting
FROM staged
SEMI JOIN repeated_ids USING (patient_id)
GROUP BY ALL
HAVING count(*) > 1;

-- One row per staged row of such a visit.
CREATE OR REPLACE TEMP TABLE repeated_rows AS
SELECT staged.row_number, staged.centre, visit.*
FROM staged
JOIN repeated_visits AS visit
    ON visit.patient_id = staged.patient_id
    AND visit.examined_on IS NOT DISTINCT FROM staged.examined_on;

CREATE OR REPLACE TEMP TABLE conflicting AS
SELECT row_number, patient_id, examined_on, centre FROM repeated_rows WHERE is_conflicting;

INSERT INTO duplicates
WITH earlier AS NOT MATERIALIZED (
    SELECT rows.*
    FROM store.rows
    JOIN store.files USING (file_id)
    WHERE study = $study AND role = $role AND status = 'loaded' AND file_id < $file_id
),

current_versions AS (
    SELECT DISTINCT ON (patient_id, examined_on) *
    FROM earlier
    SEMI JOIN staged USING (patient_id)
    ORDER BY patient_id, examined_on, file_id DESC
),

unchanged_visits AS (
    SELECT staged.row_number, known.source_file_id, known.source_row_number
    FROM staged
    JOIN current_versions AS known
        ON known.patient_id = staged.patient_id
        AND known.examined_on IS NOT DISTINCT FROM staged.examined_on
    ANTI JOIN conflicting ON conflicting.row_number = staged.row_number
    WHERE known.digest = staged.digest
        OR EXISTS (FROM alike WHERE row_number = staged.row_number AND known_file_id = known.file_id)
),

visits_given_twice AS (
    SELECT row_number, $file_id, first_row_number
    FROM repeated_rows
    ANTI JOIN unchanged_visits USING (row_number)
    WHERE NOT is_conflicting AND row_number > first_row_number
),

first_of_identical_rows AS (
    -- Without an id, equal values are all that marks a patient as the same one.
    SELECT digest, min([file_id, row_number]) AS source
    FROM (
        SELECT digest, patient_id, source_file_id, source_row_number FROM earlier
        UNION ALL
        SELECT digest, patient_id, $file_id, row_number FROM staged
    ) AS candidates (digest, patient_id, file_id, row_number)
    WHERE $identical_rows_count_once AND patient_id IS NULL
    GROUP BY digest
),

identical_rows AS (
    SELECT staged.row_number, first.source[1], first.source[2]
    FROM staged
    JOIN first_of_identical_rows AS first USING (digest)
    WHERE staged.patient_id IS NULL AND first.source <> [$file_id, staged.row_number]
)

FROM unchanged_visits
UNION ALL FROM visits_given_twice
UNION ALL FROM identical_rows;

INSERT INTO store.quarantine BY NAME
SELECT
    $file_id AS file_id,
    *,
    'patient_id' AS column_name,
    'another row of this file gives the same visit different values' AS message
FROM conflicting;

DELETE FROM staged WHERE row_number IN (SELECT row_number FROM conflicting);
