-- One row per `cadrisk validate`: how a model fared on a file that it learnt nothing from.
SELECT
    validation_id,
    study,
    model_id,
    file_name,
    (assessment ->> '$.performance.n_rows')::BIGINT AS n_rows,
    (assessment ->> '$.performance.n_events')::BIGINT AS n_events,
    n_left_out,
    (assessment ->> '$.performance.auc.value')::DOUBLE AS auc,
    (assessment ->> '$.performance.auc.low')::DOUBLE AS auc_low,
    (assessment ->> '$.performance.auc.high')::DOUBLE AS auc_high,
    (assessment ->> '$.performance.observed_over_expected.value')::DOUBLE AS observed_over_expected,
    (assessment ->> '$.performance.calibration_slope.value')::DOUBLE AS calibration_slope,
    validated_at,
    run_id,
    sha256,
    assessment
FROM store.validations
