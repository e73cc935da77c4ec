-- One row: how many rows of a file are accepted, duplicate, quarantined and excluded.
SELECT
    count(*) FILTER (is_own_source),
    count(*) FILTER (NOT is_own_source),
    (SELECT count(DISTINCT row_number) FROM store.quarantine WHERE file_id = $id),
    (SELECT count(*) FROM store.exclusions WHERE file_id = $id)
FROM (
    SELECT source_file_id = file_id AND source_row_number = row_number AS is_own_source
    FROM store.rows
    WHERE file_id = $id
)
