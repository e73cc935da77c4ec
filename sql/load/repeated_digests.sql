-- Sets aside, and counts, the staged digests that some other row has too.
CREATE OR REPLACE TEMP TABLE repeated_digests AS
SELECT digest
FROM (
    SELECT digest FROM staged
    UNION ALL SELECT digest FROM store.rows SEMI JOIN staged USING (digest)
)
GROUP BY digest
HAVING count(*) > 1
