-- One row per model with known outcomes: how its scores compare with what happened.
SELECT *
FROM store.observed
