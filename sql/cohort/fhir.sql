-- The common tables, from `resources`: the fields that are read of a FHIR R4 export.

-- A time's first ten characters are its day where it was recorded. `2020` and `2020-03` are dates
-- too: an event is put at the end of such a span, so that it is never known too early.
CREATE MACRO last_day_of(text) AS
    CASE length(text)
        WHEN 4 THEN try_cast(text || '-12-31' AS DATE)
        WHEN 7 THEN last_day(try_cast(text || '-01' AS DATE))
        ELSE try_cast(left(text, 10) AS DATE)
    END;

CREATE MACRO middle_day_of(text) AS
    try_cast(CASE length(text) WHEN 4 THEN text || '-07-01' WHEN 7 THEN text || '-15' ELSE text END
        AS DATE);

-- `Patient/7`, a full address, a version of it, or `urn:uuid:7`.
CREATE MACRO id_in(reference, type) AS
    nullif(regexp_extract(reference, '(?:^|/)(?:' || type || '/|urn:uuid:)([^/?]+)', 1), '');

-- Each Patient, and whose record it is: a duplicate's is that of the Patient that replaced it.
CREATE TABLE people AS
WITH linked AS (
    SELECT
        *,
        id_in(list_filter(link, lambda l: l.type = 'replaced-by')[1].other.reference, 'Patient')
            AS successor
    FROM resources
    WHERE resourceType = 'Patient'
)

SELECT * EXCLUDE (successor), if(successor IN (SELECT id FROM linked), successor, id) AS person
FROM linked;

CREATE TABLE patients AS
SELECT
    person,
    if(gender IN ('male', 'female'), gender, NULL) AS sex,
    middle_day_of(birthDate) AS born_on,
    last_day_of(deceasedDateTime) AS died_on,
    deceasedDateTime IS NOT NULL OR coalesce(deceasedBoolean, false) AS is_dead
FROM people
WHERE person = id;

CREATE VIEW ids AS SELECT person, person AS patient_id FROM patients;

-- What was not voided, with its patient and its day. Either is null if it cannot be told.
CREATE TABLE events AS
WITH identifiers AS (
    SELECT identifier, min(person) AS person
    FROM (SELECT person, unnest(identifier) AS identifier FROM people)
    GROUP BY identifier
    HAVING count(DISTINCT person) = 1
)

SELECT
    event.resourceType,
    coalesce(people.person, identifiers.person) AS person,
    coalesce(
        last_day_of(coalesce(
            event.effectiveDateTime, event.effectiveInstant, event.effectivePeriod.start,
            event.effectiveTiming.event[1], event.performedDateTime, event.performedPeriod.start,
            event.onsetDateTime, event.onsetPeriod.start, event.authoredOn, event.period.start
        )),
        middle_day_of(people.birthDate)
            + if(event.onsetAge.code = 'a', ceil(event.onsetAge.value * 365.25)::INTEGER, NULL),
        -- These only say when it was entered.
        last_day_of(coalesce(event.recordedDate, event.issued, event.dateAsserted))
    ) AS happened_on,
    last_day_of(coalesce(
        event.period."end", event.effectivePeriod."end", event.dispenseRequest.validityPeriod."end"
    )) AS ended_on,
    event.status,
    event.code,
    event.valueQuantity,
    event.valueCodeableConcept,
    event.component,
    coalesce(
        event.medicationCodeableConcept,
        list_filter(event.contained, lambda m: '#' || m.id = event.medicationReference.reference)[1].code,
        medication.code,
        {'coding': NULL, 'text': event.medicationReference.display}
    ) AS drug
FROM resources AS event
LEFT JOIN people ON people.id = id_in(event.subject.reference, 'Patient')
LEFT JOIN identifiers ON identifiers.identifier = event.subject.identifier
LEFT JOIN (SELECT id, code FROM resources WHERE resourceType = 'Medication') AS medication
    ON medication.id = id_in(event.medicationReference.reference, 'Medication')
WHERE CASE event.resourceType
    WHEN 'Observation' THEN event.status IN ('final', 'amended', 'corrected')
    -- A condition with no status stands, and a resolved infarction still happened.
    WHEN 'Condition' THEN NOT list_has_any(
        [c.code FOR c IN coalesce(event.verificationStatus.coding, [])],
        ['refuted', 'entered-in-error']
    )
    WHEN 'Procedure' THEN coalesce(event.status, '') NOT IN ('not-done', 'entered-in-error', 'preparation')
    WHEN 'Encounter' THEN coalesce(event.status, '') NOT IN ('planned', 'cancelled', 'entered-in-error')
    -- `stopped` is today's status, and says nothing of an earlier day.
    WHEN 'MedicationRequest' THEN NOT coalesce(event.doNotPerform, false)
        AND coalesce(event.status, '') NOT IN ('draft', 'cancelled', 'entered-in-error')
    WHEN 'MedicationStatement'
        THEN coalesce(event.status, '') NOT IN ('intended', 'not-taken', 'entered-in-error')
END;

-- FHIR has no periods of observation, so one runs from a patient's first contact to the last.
CREATE TABLE periods AS
SELECT
    person,
    min(happened_on) AS starts_on,
    max(greatest(happened_on, if(resourceType = 'Encounter', ended_on, NULL))) AS ends_on
FROM events
GROUP BY person;

-- A term is a whole CodeableConcept. Names count for drugs alone.
CREATE VIEW records AS
WITH results AS (
    SELECT person, happened_on, code, valueQuantity, valueCodeableConcept
    FROM events
    WHERE resourceType IN ('Observation', 'Condition', 'Procedure')
    UNION ALL
    SELECT person, happened_on, part.code, part.valueQuantity, part.valueCodeableConcept
    FROM (SELECT person, happened_on, unnest(component) AS part FROM events)
),

drugs AS (SELECT * FROM events WHERE resourceType IN ('MedicationRequest', 'MedicationStatement'))

SELECT
    person,
    happened_on,
    NULL::DATE AS ended_on,
    {'is_drug': false, 'concept': code} AS term,
    'fact' AS kind,
    -- A comparator makes the number a bound.
    if(valueQuantity.comparator IS NULL, valueQuantity.value, 'NaN'::DOUBLE) AS value,
    coalesce(valueQuantity.code, valueQuantity.unit) AS unit
FROM results
UNION ALL
SELECT person, happened_on, NULL, (false, valueCodeableConcept), 'answer', NULL, NULL
FROM results
WHERE valueCodeableConcept IS NOT NULL
UNION ALL
SELECT person, happened_on, ended_on, (true, drug), 'fact', NULL, NULL FROM drugs
UNION ALL
-- That an order is still active is known only on the day of the export.
SELECT person, greatest(made_on, happened_on), NULL, (true, drug), 'fact', NULL, NULL
FROM drugs, export
WHERE status = 'active' AND coalesce(ended_on >= made_on, true);

CREATE TABLE terms AS
WITH used AS (SELECT DISTINCT term FROM records),

codings AS (SELECT term, unnest(term.concept.coding) AS coding FROM used)

SELECT
    term,
    CASE
        WHEN coding.system = 'http://loinc.org' THEN 'loinc'
        WHEN coding.system LIKE 'http://snomed.info/sct%' THEN 'snomed'
        WHEN coding.system LIKE '%/rxnorm' THEN 'rxnorm'
        WHEN coding.system LIKE '%/atc' THEN 'atc'
        WHEN coding.system LIKE '%/icd-10%' AND coding.system NOT LIKE '%-pcs' THEN 'icd10'
        ELSE 'local'
    END AS system,
    coding.code
FROM codings
UNION ALL
SELECT term, 'names', coding.display FROM codings WHERE term.is_drug
UNION ALL
SELECT term, 'names', term.concept.text FROM used WHERE term.is_drug;
