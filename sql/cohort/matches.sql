-- One row per term and each code list that holds it.
CREATE TABLE matches AS
WITH listed AS (
    SELECT term, list_name FROM terms JOIN entries USING (system, code)
    UNION
    -- In these two classifications a code stands for every code that begins with it.
    SELECT term, list_name
    FROM terms
    JOIN entries USING (system)
    WHERE system IN ('icd10', 'atc')
        AND starts_with(upper(replace(terms.code, '.', '')), upper(replace(entries.code, '.', '')))
    UNION
    SELECT term, list_name
    FROM terms
    JOIN entries USING (system)
    WHERE system = 'names' AND contains(lower(terms.code), lower(entries.code))
),

excepted AS (
    SELECT listed.term, entries.list_name
    FROM listed
    JOIN entries ON entries.system = 'unless' AND entries.code = listed.list_name
)

FROM listed EXCEPT FROM excepted;
