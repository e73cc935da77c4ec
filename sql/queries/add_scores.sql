-- Stores the batch `scored`, and any of its reasons, in `wordings`, that are new.

INSERT INTO store.reasons BY NAME
SELECT
    (SELECT coalesce(max(reason_id), 0) FROM store.reasons)
        + row_number() OVER (ORDER BY code, value) AS reason_id,
    $definition_id AS definition_id,
    wordings.*
FROM wordings
ANTI JOIN (FROM store.reasons WHERE definition_id = $definition_id) AS known
    USING (code, value, words);

INSERT INTO store.scores BY NAME
WITH known AS (
    SELECT reason_id, code, value FROM store.reasons
    SEMI JOIN wordings USING (code, value, words)
    WHERE definition_id = $definition_id
)
SELECT
    scored.* EXCLUDE (
        reason_1_code, reason_1_value, reason_2_code, reason_2_value, reason_3_code, reason_3_value
    ),
    $run_id AS run_id,
    $model_id AS model_id,
    $scored_at AS scored_at,
    first.reason_id AS reason_1,
    second.reason_id AS reason_2,
    third.reason_id AS reason_3
FROM scored
LEFT JOIN known AS first ON first.code = reason_1_code AND first.value = reason_1_value
LEFT JOIN known AS second ON second.code = reason_2_code AND second.value = reason_2_value
LEFT JOIN known AS third ON third.code = reason_3_code AND third.value = reason_3_value;
