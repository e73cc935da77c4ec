-- Stores any of the `wordings` that are new. Then one row per wording, in order: its id.

INSERT INTO store.reasons BY NAME
SELECT
    (SELECT coalesce(max(reason_id), 0) FROM store.reasons)
        + row_number() OVER (ORDER BY index) AS reason_id,
    $definition_id AS definition_id,
    wordings.* EXCLUDE (index)
FROM wordings
ANTI JOIN (FROM store.reasons WHERE definition_id = $definition_id) AS known
    USING (code, value, words);

SELECT reason_id FROM wordings JOIN store.reasons USING (code, value, words)
WHERE definition_id = $definition_id
ORDER BY index;
