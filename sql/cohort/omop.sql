-- The common tables, as views of an OMOP CDM 5.3 or 5.4.

-- A term is the standard concept, else the source's concept, else the source's own text.
CREATE MACRO term_of(concept_id, source_concept_id, domain, source_value) AS
    coalesce(
        nullif(concept_id, 0)::VARCHAR,
        nullif(source_concept_id, 0)::VARCHAR,
        domain || ':' || source_value
    );

CREATE VIEW patients AS
SELECT
    person_id AS person,
    person_id::VARCHAR AS person_id,
    nullif(trim(person_source_value), '') AS person_source_value,
    CASE gender_concept_id WHEN 8507 THEN 'male' WHEN 8532 THEN 'female' END AS sex,
    -- Only the year is required. The middle of the year, or of the month, stands in for the rest.
    make_date(
        year_of_birth,
        coalesce(nullif(month_of_birth, 0), 7),
        coalesce(nullif(day_of_birth, 0), if(month_of_birth > 0, 15, 1))
    ) AS born_on,
    died_on,
    is_dead IS NOT NULL AS is_dead
FROM person
LEFT JOIN (SELECT person_id, min(death_date) AS died_on, true AS is_dead FROM death GROUP BY 1)
    USING (person_id);

CREATE VIEW periods AS
SELECT
    person_id AS person,
    observation_period_start_date AS starts_on,
    observation_period_end_date AS ends_on
FROM observation_period;

CREATE VIEW export AS SELECT max(source_release_date) AS made_on FROM cdm_source;

-- Conversions disagree on which of these two tables holds what, so they are read as one.
CREATE VIEW results AS
SELECT
    person_id,
    measurement_date AS happened_on,
    term_of(
        measurement_concept_id, measurement_source_concept_id, 'result', measurement_source_value
    ) AS term,
    -- Any operator but `=` makes the number a bound.
    if(coalesce(operator_concept_id, 0) IN (0, 4172703), value_as_number, 'NaN'::DOUBLE) AS value,
    value_as_concept_id,
    unit_concept_id,
    unit_source_value
FROM measurement
UNION ALL
SELECT
    person_id,
    observation_date,
    term_of(
        observation_concept_id, observation_source_concept_id, 'result', observation_source_value
    ),
    value_as_number,
    value_as_concept_id,
    unit_concept_id,
    unit_source_value
FROM observation;

CREATE VIEW records AS
SELECT
    person_id AS person,
    happened_on,
    NULL::DATE AS ended_on,
    term,
    'fact' AS kind,
    value,
    coalesce(omop_units.unit, nullif(unit_source_value, ''), nullif(unit_concept_id, 0)::VARCHAR)
        AS unit
FROM results
LEFT JOIN omop_units USING (unit_concept_id)
UNION ALL
SELECT person_id, happened_on, NULL, value_as_concept_id::VARCHAR, 'answer', NULL, NULL
FROM results
WHERE value_as_concept_id <> 0
UNION ALL
SELECT
    person_id,
    condition_start_date,
    NULL,
    term_of(condition_concept_id, condition_source_concept_id, 'condition', condition_source_value),
    'fact', NULL, NULL
FROM condition_occurrence
UNION ALL
SELECT
    person_id,
    procedure_date,
    NULL,
    term_of(procedure_concept_id, procedure_source_concept_id, 'procedure', procedure_source_value),
    'fact', NULL, NULL
FROM procedure_occurrence
UNION ALL
SELECT
    person_id,
    drug_exposure_start_date,
    drug_exposure_end_date,
    term_of(drug_concept_id, drug_source_concept_id, 'drug', drug_source_value),
    'fact', NULL, NULL
FROM drug_exposure
UNION ALL
SELECT
    person_id,
    death_date,
    NULL,
    term_of(cause_concept_id, cause_source_concept_id, 'condition', cause_source_value),
    'cause', NULL, NULL
FROM death;

-- Only unmapped text has a domain.
CREATE TABLE terms_in_use AS
SELECT
    term,
    try_cast(term AS BIGINT) AS concept_id,
    nullif(regexp_extract(term, '^(\w+):', 1), '') AS domain,
    substr(term, length(domain) + 2) AS source_value
FROM (SELECT DISTINCT term FROM records);
