-- One row per file and expectation that Great Expectations judged it by.
SELECT study, file_id, file_name, expectation, column_name, success, severity, message
FROM store.expectation_results
JOIN store.files USING (file_id)
