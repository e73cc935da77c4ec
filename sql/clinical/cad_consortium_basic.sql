-- One row per row of `patients`: the CAD Consortium basic probability, or why there is none.
--
-- Source: Genders et al., BMJ 2012.
-- Predicts a stenosis of at least 50% in at least one coronary artery, now.
-- Applies to stable chest pain without known coronary disease. It has no class for a patient
-- without chest pain. The intercept is that of patients referred for CT angiography.

WITH eligibility AS (
    SELECT
        *,
        CASE
            WHEN chest_pain IS NULL THEN 'chest pain is missing'
            WHEN chest_pain NOT IN ('typical', 'atypical', 'non-anginal')
                THEN 'the score needs typical, atypical or non-anginal chest pain'
            WHEN is_male IS NULL THEN 'sex is missing'
            WHEN age_years IS NULL THEN 'age is missing'
            WHEN is_referred_for_catheter IS NULL THEN 'the kind of referral is missing'
        END AS clinical_note
    FROM patients
),

risk_factors AS (
    SELECT
        clinical_note,
        -6.917
            + 0.063 * age_years
            + CASE WHEN is_male THEN 1.358 ELSE 0 END
            + CASE chest_pain WHEN 'typical' THEN 1.975 WHEN 'atypical' THEN 0.658 ELSE 0 END
            -- Unlike the others, this coefficient was found in one public implementation only.
            + CASE WHEN is_referred_for_catheter THEN 1.065 ELSE 0 END
            AS log_odds
    FROM eligibility
)

SELECT
    CASE WHEN clinical_note IS NULL THEN 1 / (1 + exp(-log_odds)) END AS clinical_risk,
    clinical_note
FROM risk_factors;
