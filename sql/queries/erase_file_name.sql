-- Calls a file by its id alone, wherever its name was stored.
UPDATE store.files SET file_name = 'file ' || $id, name_may_travel = false WHERE file_id = $id;
UPDATE store.files SET notes = [replace(note, $name, 'file ' || $id) FOR note IN notes]
WHERE contains(notes::VARCHAR, $name);
UPDATE store.audit SET reason = replace(reason, $name, 'file ' || $id);
UPDATE store.findings SET message = replace(message, $name, 'file ' || $id);
UPDATE store.runs SET problems = replace(problems, $name, 'file ' || $id);
UPDATE store.verdicts SET reasons = replace(reasons, $name, 'file ' || $id);
