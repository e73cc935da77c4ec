-- At most one row: the earlier file that holds most of the staged rows, and their share.
SELECT file_id, count(DISTINCT digest) / (SELECT count(DISTINCT digest) FROM staged)
FROM store.rows
JOIN store.files USING (file_id)
SEMI JOIN staged USING (digest)
WHERE study = $study AND role = $role AND status = 'loaded' AND file_id < $file_id
GROUP BY file_id
ORDER BY 2 DESC, file_id DESC
LIMIT 1
