-- One row per learner, resampling and run that cross-validated it.
SELECT trainings.study, trainings.run_id, leaderboard.* EXCLUDE (training_id)
FROM store.leaderboard
JOIN store.trainings USING (training_id)
