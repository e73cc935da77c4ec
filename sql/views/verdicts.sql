-- One row per study and night, or command that changed it: whether its scores can be trusted, and why.
SELECT study, run_id, verdict, reasons
FROM store.verdicts
