-- The records that the study has a use for: one row per record and each column that it feeds.
CREATE TABLE uses AS
SELECT DISTINCT term, column_name, take, means, within_days FROM matches JOIN rules USING (list_name);

CREATE TABLE listed AS SELECT * REPLACE (coalesce(unit, '') AS unit) FROM records SEMI JOIN uses USING (term);

CREATE VIEW used AS
SELECT *
FROM listed
JOIN uses USING (term)
WHERE CASE take
    -- An answer says nothing but a status: "infarction" may answer "what did your father die of?"
    WHEN 'status' THEN kind IN ('fact', 'answer')
    WHEN 'death' THEN kind = 'cause'
    WHEN 'latest' THEN kind = 'fact' AND value IS NOT NULL
    ELSE kind = 'fact'
END;
