-- One row per term and each code that it goes by: its own, and those of its ancestors.
CREATE TABLE terms AS
WITH concepts AS (
    -- The hierarchy may be empty, or lack a concept's link to itself.
    SELECT term, concept_id FROM terms_in_use
    UNION
    SELECT term, ancestor_concept_id
    FROM terms_in_use
    JOIN concept_ancestor ON descendant_concept_id = concept_id
),

-- The systems that unmapped text is tried in. C07 is a drug in one, and a cancer in another.
likely_systems (domain, systems) AS (
    VALUES
        ('result', ['local', 'loinc', 'snomed']),
        ('condition', ['local', 'icd10', 'snomed']),
        ('procedure', ['local', 'snomed']),
        ('drug', ['local', 'atc', 'names'])
)

SELECT term, 'omop' AS system, concept_id::VARCHAR AS code FROM concepts
UNION ALL
SELECT
    term,
    CASE
        WHEN vocabulary_id IN ('LOINC', 'SNOMED', 'RxNorm', 'ATC') THEN lower(vocabulary_id)
        WHEN vocabulary_id IN ('ICD10', 'ICD10CM', 'ICD10GM', 'ICD10CN') THEN 'icd10'
        ELSE 'local'
    END,
    concept_code
FROM concepts
JOIN concept USING (concept_id)
UNION ALL
SELECT term, 'names', concept_name
FROM terms_in_use
JOIN concept USING (concept_id)
WHERE domain_id = 'Drug'
UNION ALL
SELECT term, unnest(systems), source_value FROM terms_in_use JOIN likely_systems USING (domain);
