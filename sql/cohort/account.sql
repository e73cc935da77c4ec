-- What a cohort's user must know of it. Counts alone.

CREATE VIEW left_out AS
SELECT left_out, count(*) FROM cohort WHERE left_out IS NOT NULL GROUP BY ALL ORDER BY ALL;

-- One row per list that the study uses: the patients whom it matched, on any date.
CREATE VIEW matched AS
SELECT list_name, count(DISTINCT person)
FROM (SELECT DISTINCT list_name FROM rules)
LEFT JOIN matches USING (list_name)
LEFT JOIN (SELECT DISTINCT term, person FROM used) USING (term)
GROUP BY ALL
ORDER BY ALL;

-- The columns in which having no record is read as no, and nobody has one.
CREATE VIEW unmatched AS
SELECT column_name FROM rules WHERE take IN ('any', 'status', 'event') AND means = 1
EXCEPT
SELECT column_name FROM used WHERE means = 1
ORDER BY ALL;

CREATE VIEW unusable AS
SELECT
    column_name,
    CASE
        WHEN happened_on IS NULL THEN 'have no date'
        WHEN take <> 'latest' THEN NULL
        WHEN NOT isfinite(value) THEN 'are bounds, such as > 60'
        WHEN factor IS NULL THEN if(unit = '', 'have no unit', 'are in an unknown unit')
    END AS fault,
    count(*)
FROM used
LEFT JOIN units USING (column_name, unit)
WHERE fault IS NOT NULL
GROUP BY ALL
ORDER BY ALL;
