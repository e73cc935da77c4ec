-- One row per patient: the PREVENT ten-year risk of one outcome.
--
-- Source: Khan et al., Circulation 2024;149:430, by way of the R packages preventr and PooledCohort.
-- Applies to adults without known cardiovascular disease. Each outcome has its own equation.
-- Risk is not monotonic in pressure, and treatment marks risk: changing an input does not
-- estimate the benefit of treating it.

WITH terms AS (
    SELECT
        place,
        form,
        if(is_male, 'male', 'female') AS sex,
        -- Deprivation is taken by the full model alone, whose other two additions may be missing.
        CASE
            WHEN deprivation_decile IS NOT NULL THEN 'full'
            WHEN hba1c_percent IS NOT NULL AND uacr_mg_g IS NOT NULL THEN 'full'
            WHEN hba1c_percent IS NOT NULL THEN 'hba1c'
            WHEN uacr_mg_g IS NOT NULL THEN 'uacr'
            ELSE 'base'
        END AS model,
        (age_years - 55) / 10 AS age,
        (total_cholesterol_mg_dl - hdl_mg_dl) * 0.02586 - 3.5 AS non_hdl,  -- mmol/L
        (hdl_mg_dl * 0.02586 - 1.3) / 0.3 AS hdl,
        (least(systolic_bp_mmhg, 110) - 110) / 20 AS sbp_low,
        (greatest(systolic_bp_mmhg, 110) - 130) / 20 AS sbp_high,
        (60 - least(egfr, 60)) / 15 AS egfr_low,
        (90 - greatest(egfr, 60)) / 15 AS egfr_high,
        has_diabetes::INTEGER AS diabetes,
        is_smoker::INTEGER AS smoker,  -- now
        is_bp_treated::INTEGER AS bp_treated,
        takes_statin::INTEGER AS statin,
        hba1c_percent - 5.3 AS hba1c,
        ln(if(uacr_mg_g < 0.1, 0.1, uacr_mg_g)) AS ln_uacr,
        deprivation_decile AS sdi
    FROM patients
),

odds AS (
    SELECT
        place,
        b.intercept
            + b.age * p.age
            + b.non_hdl * p.non_hdl
            + b.hdl * p.hdl
            + b.sbp_low * p.sbp_low
            + b.sbp_high * p.sbp_high
            + b.diabetes * p.diabetes
            + b.smoker * p.smoker
            + b.egfr_low * p.egfr_low
            + b.egfr_high * p.egfr_high
            + b.bp_treated * p.bp_treated
            + b.statin * p.statin
            + b."bp_treated*sbp_high" * p.bp_treated * p.sbp_high
            + b."statin*non_hdl" * p.statin * p.non_hdl
            + b."age*non_hdl" * p.age * p.non_hdl
            + b."age*hdl" * p.age * p.hdl
            + b."age*sbp_high" * p.age * p.sbp_high
            + b."age*diabetes" * p.age * p.diabetes
            + b."age*smoker" * p.age * p.smoker
            + b."age*egfr_low" * p.age * p.egfr_low
            + coalesce(
                if(p.diabetes = 1, b."hba1c*diabetes", b."hba1c*no_diabetes") * p.hba1c,
                b.hba1c_missing
            )
            + coalesce(b.ln_uacr * p.ln_uacr, b.uacr_missing)
            + CASE
                WHEN p.sdi IS NULL THEN b.sdi_missing
                WHEN p.sdi >= 7 THEN b.sdi_7_10
                WHEN p.sdi >= 4 THEN b.sdi_4_6
                ELSE 0
            END AS log_odds
    FROM terms AS p
    JOIN coefficients AS b
        ON 'prevent_' || b.outcome = p.form AND b.model = p.model AND b.stratum = p.sex
)

SELECT place, 1 / (1 + exp(-log_odds)) AS result
FROM odds;
