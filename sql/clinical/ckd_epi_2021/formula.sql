-- One row per patient: the estimated glomerular filtration rate, in mL/min/1.73 m².
--
-- Source: Inker et al., N Engl J Med 2021;385:1737. Creatinine is standardised, in serum.
-- It has no term for race.

SELECT
    place,
    b.scale
        * power(least(creatinine_mg_dl / b.kappa, 1), b.alpha)
        * power(greatest(creatinine_mg_dl / b.kappa, 1), b.beta)
        * power(b.age_base, age_years)
        * b.sex_factor AS result
FROM patients
JOIN coefficients AS b ON b.stratum = if(is_male, 'male', 'female');
