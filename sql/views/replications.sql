-- One row per paper, cohort, learner, protocol and metric, from each paper's latest rerun.
SELECT *
FROM store.replications
