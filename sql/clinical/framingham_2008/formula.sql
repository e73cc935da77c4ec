-- One row per patient: the Framingham 2008 office-based (BMI) risk.
--
-- Source: D'Agostino et al., Circulation 2008.
-- Predicts any cardiovascular disease within ten years: coronary disease, stroke, transient
-- ischaemic attack, peripheral artery disease or heart failure. That is wider than coronary
-- disease, so against a coronary outcome only its ranking of patients can be judged.

WITH hazards AS (
    SELECT
        place,
        b.s0,
        b.ln_age * ln(age_years)
            + b.ln_bmi * ln(bmi)
            + if(is_bp_treated, b.ln_sbp_treated, b.ln_sbp_untreated) * ln(systolic_bp_mmhg)
            + if(is_smoker, b.smoker, 0)
            + if(has_diabetes, b.diabetes, 0)
            - b.mean AS log_hazard_ratio
    FROM patients
    JOIN coefficients AS b ON b.stratum = if(is_male, 'male', 'female')
)

SELECT place, 1 - power(s0, exp(log_hazard_ratio)) AS result
FROM hazards;
