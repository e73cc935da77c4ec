-- One row per study and nightly run: whether its scores can be trusted, and why.
SELECT study, run_id, verdict, reasons
FROM store.verdicts
