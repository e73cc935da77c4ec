-- One row per patient: the CAD Consortium probability, by the basic or the clinical model.
--
-- Source: Genders et al., BMJ 2012.
-- Predicts a stenosis of at least 50% in at least one coronary artery, now.
-- Applies to stable chest pain without known coronary disease. It has no class for a patient
-- without chest pain. The intercept is that of patients referred for CT angiography.

WITH odds AS (
    SELECT
        place,
        b.intercept
            + b.age * age_years
            + if(is_male, b.male, 0)
            + CASE chest_pain WHEN 'typical' THEN b.typical WHEN 'atypical' THEN b.atypical ELSE 0 END
            + if(has_diabetes, b.diabetes, 0)
            + if(has_hypertension, b.hypertension, 0)
            + if(has_dyslipidaemia, b.dyslipidaemia, 0)
            + if(has_ever_smoked, b.ever_smoked, 0)  -- now or in the past
            + if(has_diabetes AND chest_pain = 'typical', b."diabetes*typical", 0)
            -- Unlike the others, this coefficient was found in one public implementation only.
            + if(is_referred_for_catheter, b.catheter, 0) AS log_odds
    FROM patients
    JOIN coefficients AS b ON b.stratum = form
)

SELECT place, 1 / (1 + exp(-log_odds)) AS result
FROM odds;
