-- One row per row of `patients`: the Framingham 2008 office-based (BMI) risk, or why there is none.
--
-- Source: D'Agostino et al., Circulation 2008.
-- Predicts any cardiovascular disease within ten years: coronary disease, stroke, transient
-- ischaemic attack, peripheral artery disease or heart failure. That is wider than coronary
-- disease, so against a coronary outcome only its ranking of patients can be judged.
-- Applies from age 30 to 74, with no earlier cardiovascular disease on record.

WITH eligibility AS (
    SELECT
        *,
        CASE
            WHEN age_years < 30 OR age_years >= 75 THEN 'the score covers ages 30 to 74'
            WHEN has_earlier_cvd THEN 'the score excludes earlier cardiovascular disease'
            WHEN is_male IS NULL THEN 'sex is missing'
            WHEN age_years IS NULL THEN 'age is missing'
            WHEN bmi IS NULL OR bmi <= 0 THEN 'body mass index is missing'
            WHEN systolic_bp_mmhg IS NULL OR systolic_bp_mmhg <= 0
                THEN 'systolic pressure is missing'
            WHEN is_bp_treated IS NULL THEN 'blood pressure treatment is missing'
            WHEN is_smoker IS NULL THEN 'smoking is missing'
            WHEN has_diabetes IS NULL THEN 'diabetes is missing'
        END AS clinical_note
    FROM patients
),

-- Each sex has its own coefficients. The last term is that sex's mean of the sum.
risk_factors AS (
    SELECT
        clinical_note,
        CASE WHEN is_male THEN 0.88431 ELSE 0.94833 END AS ten_year_survival_at_mean,
        CASE
            WHEN clinical_note IS NOT NULL THEN NULL
            WHEN is_male THEN
                3.11296 * ln(age_years)
                + 0.79277 * ln(bmi)
                + CASE WHEN is_bp_treated THEN 1.92672 ELSE 1.85508 END * ln(systolic_bp_mmhg)
                + CASE WHEN is_smoker THEN 0.70953 ELSE 0 END
                + CASE WHEN has_diabetes THEN 0.53160 ELSE 0 END
                - 23.9388
            ELSE
                2.72107 * ln(age_years)
                + 0.51125 * ln(bmi)
                + CASE WHEN is_bp_treated THEN 2.88267 ELSE 2.81291 END * ln(systolic_bp_mmhg)
                + CASE WHEN is_smoker THEN 0.61868 ELSE 0 END
                + CASE WHEN has_diabetes THEN 0.77763 ELSE 0 END
                - 26.0145
        END AS log_hazard_ratio
    FROM eligibility
)

SELECT
    1 - power(ten_year_survival_at_mean, exp(log_hazard_ratio)) AS clinical_risk,
    clinical_note
FROM risk_factors;
