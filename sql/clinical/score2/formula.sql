-- One row per patient: the ten-year risk of cardiovascular death, infarction or stroke.
--
-- Sources: Eur Heart J 2021;42:2439 (SCORE2), 2021;42:2455 (SCORE2-OP) and 2023;44:2544
-- (SCORE2-Diabetes), with the published, rounded coefficients. The regions' scales are those of the
-- authors' own programs; the worked example in SCORE2-OP's supplement has others.
-- Risk jumps at 70, in either direction, where the model changes.

WITH terms AS (
    SELECT
        place,
        risk_region,
        if(is_male, 'male', 'female') AS sex,
        age_years >= 70 AS is_older,
        CASE WHEN is_older THEN 'score2_op' WHEN has_diabetes THEN 'score2_diabetes' ELSE 'score2' END
            AS model,
        if(is_older, age_years - 73, (age_years - 60) / 5) AS age,
        if(is_older, systolic_bp_mmhg - 150, (systolic_bp_mmhg - 120) / 20) AS sbp,
        total_cholesterol_mmol_l - 6 AS tc,
        if(is_older, hdl_mmol_l - 1.4, (hdl_mmol_l - 1.3) / 0.5) AS hdl,
        is_smoker::INTEGER AS smoker,  -- now
        has_diabetes::INTEGER AS diabetes,
        -- SCORE2-Diabetes alone has these three. The others give them coefficients of 0.
        coalesce((diabetes_onset_age_years - 50) / 5, 0) AS age_at_diagnosis,
        coalesce((hba1c_mmol_mol - 31) / 9.34, 0) AS hba1c,
        coalesce((ln(egfr) - 4.5) / 0.15, 0) AS kidney
    FROM patients
),

hazards AS (
    SELECT
        place,
        r.scale1,
        r.scale2,
        b.s0,
        b.age * p.age
            + b.smoker * p.smoker
            + b.sbp * p.sbp
            + b.tc * p.tc
            + b.hdl * p.hdl
            + b.diabetes * p.diabetes
            + b."age*smoker" * p.age * p.smoker
            + b."age*sbp" * p.age * p.sbp
            + b."age*tc" * p.age * p.tc
            + b."age*hdl" * p.age * p.hdl
            + b."age*diabetes" * p.age * p.diabetes
            + b."diabetes*age_at_diagnosis" * p.diabetes * p.age_at_diagnosis
            + b.hba1c * p.hba1c
            + b.egfr * p.kidney
            + b."egfr*egfr" * p.kidney * p.kidney
            + b."age*hba1c" * p.age * p.hba1c
            + b."age*egfr" * p.age * p.kidney
            - b.mean AS log_hazard_ratio
    FROM terms AS p
    JOIN coefficients AS b ON b.model = p.model AND b.stratum = p.sex
    JOIN regions AS r ON r.model = p.model AND r.stratum = p.sex AND r.region = p.risk_region
)

-- The raw risk is 1 − s0 ^ exp(log_hazard_ratio). Each region rescales its log cumulative hazard.
SELECT place, 1 - exp(-exp(scale1 + scale2 * (ln(-ln(s0)) + log_hazard_ratio))) AS result
FROM hazards;
