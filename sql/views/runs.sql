-- One row per run: a night, or a command that wrote to the warehouse.
SELECT run_id, command, started_at, finished_at, status, problems, mail_status, mail_problem
FROM store.runs
