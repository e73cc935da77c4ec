-- One row per learner, resampling and run that cross-validated it.
SELECT suites.study, suites.run_id, leaderboard.* EXCLUDE (suite_id)
FROM store.leaderboard
JOIN store.suites USING (suite_id)
