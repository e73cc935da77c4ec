-- One row per patient: the ten-year risk of a first infarction, coronary death or stroke.
--
-- Source: Goff et al., Circulation 2014;129:S49, with the longer digits of the R package
-- PooledCohort. Applies to adults without earlier atherosclerotic disease.
-- There are equations for Black and for white patients. By convention all others get the latter.

WITH terms AS (
    SELECT
        place,
        if(is_male, 'male', 'female') AS sex,
        if(is_black, 'black', 'white') AS race,
        ln(age_years) AS ln_age,
        ln(total_cholesterol_mg_dl) AS ln_tc,
        ln(hdl_mg_dl) AS ln_hdl,
        ln(systolic_bp_mmhg) AS ln_sbp,
        is_bp_treated,
        is_smoker::INTEGER AS smoker,  -- now
        has_diabetes::INTEGER AS diabetes
    FROM patients
),

hazards AS (
    SELECT
        place,
        b.s0,
        b.ln_age * p.ln_age
            + b."ln_age*ln_age" * p.ln_age * p.ln_age
            + (b.ln_tc + b."ln_age*ln_tc" * p.ln_age) * p.ln_tc
            + (b.ln_hdl + b."ln_age*ln_hdl" * p.ln_age) * p.ln_hdl
            + if(
                p.is_bp_treated,
                b."ln_sbp*bp_treated" + b."ln_age*ln_sbp*bp_treated" * p.ln_age,
                b."ln_sbp*bp_untreated" + b."ln_age*ln_sbp*bp_untreated" * p.ln_age
            ) * p.ln_sbp
            + (b.smoker + b."ln_age*smoker" * p.ln_age) * p.smoker
            + b.diabetes * p.diabetes
            - b.mean AS log_hazard_ratio
    FROM terms AS p
    JOIN coefficients AS b ON b.race = p.race AND b.stratum = p.sex
)

SELECT place, 1 - power(s0, exp(log_hazard_ratio)) AS result
FROM hazards;
