-- One row per patient: the clinical likelihood of obstructive coronary disease, now.
--
-- Source: Winther et al., JACC 2020;76:2421, adopted by the ESC's 2024 guideline on chronic coronary
-- syndromes. It is weighted by risk factors (RF-CL) and, where there is one, by the Agatston
-- calcium score (CACS-CL). Applies to patients with symptoms and no known coronary disease.

WITH terms AS (
    SELECT
        place,
        calcium_score,
        is_male::INTEGER AS male,
        age_years AS age,
        -- The reference class is atypical angina, with which breathlessness on exertion counts.
        (symptom = 'typical')::INTEGER AS typical,
        (symptom = 'non-anginal')::INTEGER AS non_anginal,
        has_family_history::INTEGER + has_ever_smoked::INTEGER + has_dyslipidaemia::INTEGER
            + has_hypertension::INTEGER + has_diabetes::INTEGER AS n_risk_factors,
        CASE WHEN n_risk_factors <= 1 THEN 1 WHEN n_risk_factors <= 3 THEN 2 ELSE 3 END AS rf_group
    FROM patients
),

odds AS (
    SELECT
        place,
        calcium_score,
        b.intercept
            + b.male * p.male
            + b.age * p.age
            + b.typical * p.typical
            + b.non_anginal * p.non_anginal
            + b.rf_group * p.rf_group
            + b."age*typical" * p.age * p.typical
            + b."age*rf_group" * p.age * p.rf_group
            + b."typical*rf_group" * p.typical * p.rf_group
            + b."male*rf_group" * p.male * p.rf_group AS log_odds
    FROM terms AS p, coefficients AS b
)

-- The calcium score's line is in the likelihood itself, not in its log-odds.
SELECT place, coalesce(c.intercept, 0) + coalesce(c.slope, 1) / (1 + exp(-log_odds)) AS result
FROM odds
LEFT JOIN calcium AS c
    ON calcium_score >= c.score_from AND calcium_score < coalesce(c.score_below, 'infinity'::DOUBLE);
