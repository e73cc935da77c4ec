"""What the synthetic patients look like. Means and spreads are near those of the public cohorts.

The published equation gives most of a patient's risk. The terms added to it are invented, so that
a model has something to learn that the clinical score does not know.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit, logit

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import column_dtype


@dataclass(frozen=True)
class Draw:
    """Random columns for `n` patients of a study."""

    study: Study
    n: int
    random: np.random.Generator

    def normal(self, mean: float | Floats = 0, spread: float = 1) -> Floats:
        return mean + spread * self.random.standard_normal(self.n)

    def skewed(self, median: float | Floats, log_spread: float) -> Floats:
        return median * np.exp(self.normal(0, log_spread))

    def chance(self, share: float | Floats, log_odds: float | Floats = 0) -> Flags:
        return np.asarray(self.random.random(self.n) < expit(logit(share) + log_odds))

    def grade(self, shares: Sequence[float], log_odds: float | Floats = 0) -> Floats:
        """0, 1, 2... in these shares, moved towards the later ones by `log_odds`."""
        edges = logit(np.cumsum(shares)[:-1])
        return np.digitize(self.random.logistic(size=self.n) + log_odds, edges).astype(float)

    def age(self, youngest: int, oldest: int, shape: tuple[float, float]) -> Floats:
        return youngest + (oldest - youngest) * self.random.beta(*shape, size=self.n)

    def recorded(self, **values: Floats | Flags) -> pl.DataFrame:
        """Those of the values that the study has a column for, as a hospital writes them down."""
        wanted = [name for name in values if name in self.study.columns]
        return pl.DataFrame({name: self._recorded(name, values[name]) for name in wanted})

    def _recorded(self, name: str, values: Floats | Flags) -> pl.Series:
        column = self.study.columns[name]
        if column.type == "category":
            return pl.Series(column.levels, dtype=column_dtype(column)).gather(values.astype(int))
        if column.range is None:
            return pl.Series(values)
        within = pl.Series(values).clip(*column.range)
        # Adding 0 turns -0.0 into 0.0.
        return within.round(1) + 0 if name in _TO_ONE_DECIMAL else within.round().cast(pl.Int32)


_TO_ONE_DECIMAL = {
    "bmi", "st_depression_mm", "creatinine_mg_dl", "haemoglobin_g_dl", "potassium_mmol_l",
    "hba1c_percent",
}  # fmt: skip


@dataclass(frozen=True)
class Population:
    # What is known before any test, as the published score is. Takes the systolic shift.
    history: Callable[[Draw, float], pl.DataFrame]
    # The remaining columns, given the published score's log-odds.
    findings: Callable[[Draw, Floats], pl.DataFrame]
    other_log_odds: pl.Expr
    blank_shares: dict[str, float]


def _community_history(draw: Draw, systolic_shift: float) -> pl.DataFrame:
    male, age = draw.chance(0.44), draw.age(32, 72, (1.8, 2.2))
    decades = (age - 50) / 10
    smoker = draw.chance(0.40, 0.8 * male - 0.5 * decades)
    bmi = draw.skewed(25.5 + 0.6 * decades + 0.6 * male - 1.0 * (smoker - 0.5), 0.15)
    systolic = 70 + systolic_shift + draw.skewed(59 + 8 * decades + 1.3 * (bmi - 26), 0.29)
    diastolic = draw.normal(83 + 0.4 * (systolic - 132) - 1.5 * decades, 7)
    hypertension = draw.chance(0.5, (systolic - 144) / 8)
    diabetes = draw.chance(0.022, 0.6 * decades + 0.1 * (bmi - 26))
    return draw.recorded(
        sex=male,
        age_years=age,
        education=1 + draw.grade([0.42, 0.30, 0.17, 0.11], -0.4 * decades),
        current_smoker=smoker,
        cigarettes_per_day=smoker * np.maximum(1, draw.skewed(13 + 6.0 * male, 0.55)),
        bp_medication=hypertension & draw.chance(0.1),
        previous_stroke=draw.chance(0.003, 0.7 * decades + hypertension),
        hypertension=hypertension,
        diabetes=diabetes,
        total_cholesterol_mg_dl=draw.skewed(233 + 12 * decades + (bmi - 26), 0.175),
        systolic_bp_mmhg=systolic,
        diastolic_bp_mmhg=np.minimum(diastolic, systolic - 15),
        bmi=bmi,
        heart_rate_bpm=draw.skewed(76 + 0.1 * (systolic - 132) - 2.5 * male, 0.15),
        glucose_mg_dl=np.where(diabetes, draw.skewed(150, 0.4), draw.skewed(78 + decades, 0.14)),
    )


def _routine_history(draw: Draw, systolic_shift: float) -> pl.DataFrame:
    """All within PREVENT's limits, so that each patient has a true risk."""
    male, age = draw.chance(0.48), draw.age(35, 79, (2.4, 2.0))
    decades = (age - 58) / 10
    bmi = draw.skewed(28, 0.17)
    diabetes = draw.chance(0.12, 0.3 * decades + 0.1 * (bmi - 28))
    systolic = systolic_shift + draw.skewed(128 + 5 * decades + 0.6 * (bmi - 28), 0.12)
    egfr = draw.normal(84 - 8 * decades, 14).clip(15, 140)
    return draw.recorded(
        sex=male,
        age_years=age,
        total_cholesterol_mg_dl=draw.skewed(200, 0.17).clip(130, 320),
        hdl_mg_dl=draw.skewed(58 - 10.0 * male - 0.6 * (bmi - 28), 0.22).clip(20, 100),
        systolic_bp_mmhg=systolic.clip(90, 200),
        current_smoker=draw.chance(0.18, -0.3 * decades),
        diabetes=diabetes,
        bp_medication=draw.chance(0.3, 0.5 * decades + (systolic - 128) / 25),
        statin=draw.chance(0.18, 0.5 * decades + 1.5 * diabetes),
        bmi=bmi,
        egfr=egfr,
        creatinine_mg_dl=np.where(male, 1.0, 0.8) * (84 / egfr) ** 0.83,
        hba1c_percent=np.where(diabetes, draw.skewed(7.3, 0.14), draw.normal(5.5, 0.3)).clip(4, 15),
        uacr_mg_g=draw.skewed(8 + 12.0 * diabetes, 1),
        earlier_cvd=draw.chance(0.04, 0.6 * decades),
    )


def _exercise_history(draw: Draw, systolic_shift: float) -> pl.DataFrame:
    age = draw.age(28, 78, (3.3, 3.1))
    decades = (age - 54) / 10
    return draw.recorded(
        age_years=age,
        sex=draw.chance(0.75),
        chest_pain=draw.grade([0.25, 0.25, 0.22, 0.28]),
        resting_bp_mmhg=systolic_shift + draw.skewed(131 + 5 * decades, 0.13),
        total_cholesterol_mg_dl=draw.skewed(241 + 4 * decades, 0.22),
        high_fasting_glucose=draw.chance(0.15, 0.7 * decades),
        resting_ecg=draw.grade([0.6, 0.2, 0.2], 0.4 * decades),
    )


def _exercise_findings(draw: Draw, published: Floats) -> pl.DataFrame:
    ischaemia = draw.normal(0.3 * published, 0.9)
    return draw.recorded(
        peak_heart_rate_bpm=draw.normal(138 - 13 * ischaemia, 21),
        exercise_angina=draw.chance(0.36, 1.2 * ischaemia),
        st_depression_mm=np.maximum(0, draw.normal(0.6 + 0.8 * ischaemia, 1.1)),
        st_slope=draw.grade([0.35, 0.57, 0.08], 1.1 * ischaemia),
        vessels_on_fluoroscopy=draw.grade([0.6, 0.22, 0.12, 0.06], 0.9 * ischaemia),
        thallium_scan=draw.grade([0.46, 0.11, 0.43], ischaemia),
    )


def _clinic_history(draw: Draw, systolic_shift: float) -> pl.DataFrame:
    male, age = draw.chance(0.58), draw.age(30, 86, (3.3, 3.1))
    decades = (age - 59) / 10
    height = draw.normal(157 + 13.0 * male, 6.5).round()
    weight = (draw.skewed(28 - 1.8 * male, 0.14) * (height / 100) ** 2).round()
    bmi: Floats = (weight / (height / 100) ** 2).round(1)
    diabetes = draw.chance(0.29, 0.2 * decades + 0.06 * (bmi - 27))
    hypertension = draw.chance(0.59, 0.6 * decades + 0.08 * (bmi - 27))
    dyslipidaemia, renal_failure = draw.chance(0.32, np.where(diabetes, 0.6, 0)), draw.chance(0.02)
    smoking = draw.grade([0.93, 0.02, 0.05], np.where(male, 2.0, 0))
    pain = draw.grade([0.54, 0.3, 0.06, 0.1])
    kidneys = draw.skewed(1 + 0.05 * decades + 0.9 * renal_failure, 0.16)
    return draw.recorded(
        age_years=age,
        sex=male,
        weight_kg=weight,
        height_cm=height,
        bmi=bmi,
        obesity=bmi > 25,
        diabetes=diabetes,
        hypertension=hypertension,
        dyslipidaemia=dyslipidaemia,
        renal_failure=renal_failure,
        current_smoker=smoking == 2,
        ex_smoker=smoking == 1,
        typical_chest_pain=pain == 0,
        atypical_chest_pain=pain == 1,
        non_anginal_chest_pain=pain == 2,
        systolic_bp_mmhg=systolic_shift + draw.skewed(117 + 20.0 * hypertension, 0.12),
        fasting_glucose_mg_dl=np.where(diabetes, draw.skewed(160, 0.35), draw.skewed(93, 0.15)),
        creatinine_mg_dl=draw.skewed(kidneys * (0.93 + 0.15 * male), 0.14),
        urea_nitrogen_mg_dl=draw.skewed(16 * kidneys, 0.28),
        triglyceride_mg_dl=draw.skewed(112 + 50.0 * dyslipidaemia, 0.48),
        ldl_mg_dl=draw.skewed(93 + 18.0 * dyslipidaemia, 0.32),
        hdl_mg_dl=draw.skewed(41 - 4.0 * male, 0.24),
        haemoglobin_g_dl=draw.normal(12.4 + 1.3 * male, 1.4),
        esr_mm_h=draw.skewed(20 - 8.0 * male, 0.7),
    )


_INCIDENTAL_SHARES = {
    "family_history": 0.16, "previous_stroke": 0.02, "airway_disease": 0.04,
    "thyroid_disease": 0.02, "heart_failure": 0.01, "oedema": 0.04, "lung_rales": 0.04,
    "weak_peripheral_pulse": 0.02, "systolic_murmur": 0.14, "diastolic_murmur": 0.03,
    "dyspnoea": 0.44, "exertional_chest_pain": 0.02, "lv_hypertrophy": 0.07,
}  # fmt: skip
_ISCHAEMIC_SHARES = {
    "low_threshold_angina": 0.01, "q_wave": 0.04, "st_elevation": 0.03, "st_depression": 0.2,
    "t_inversion": 0.27, "poor_r_progression": 0.02,
}  # fmt: skip


def _clinic_findings(draw: Draw, published: Floats) -> pl.DataFrame:
    ischaemia = draw.normal(0.3 * (published - 0.5), 0.9)
    lymphocytes = draw.normal(32, 9).clip(5, 65)
    return draw.recorded(
        **{name: draw.chance(share) for name, share in _INCIDENTAL_SHARES.items()},
        **{name: draw.chance(share, ischaemia) for name, share in _ISCHAEMIC_SHARES.items()},
        heart_rate_bpm=draw.skewed(75, 0.11),
        function_class=draw.grade([0.68, 0.02, 0.24, 0.06], 0.2 * ischaemia),
        bundle_branch_block=draw.grade([0.93, 0.04, 0.03]),
        potassium_mmol_l=draw.normal(4.2, 0.45),
        sodium_mmol_l=draw.normal(141, 3.5),
        white_cells_per_ul=draw.skewed(7200, 0.29).round(-2),
        lymphocytes_percent=lymphocytes,
        neutrophils_percent=98 - lymphocytes - draw.skewed(5, 0.4),
        platelets_thousand_per_ul=draw.skewed(214, 0.24),
        ejection_fraction_percent=5 * np.round((66 - draw.skewed(17, 0.35) - 4 * ischaemia) / 5),
        wall_motion_regions=draw.grade([0.74, 0.1, 0.08, 0.05, 0.03], 1.2 * ischaemia),
        valve_disease=draw.grade([0.38, 0.49, 0.09, 0.04]),
    )


_EXERCISE_TESTED = Population(
    _exercise_history,
    _exercise_findings,
    other_log_odds=0.9 * pl.col("exercise_angina")
    + 0.5 * pl.col("st_depression_mm")
    + 0.6 * (pl.col("st_slope") != "up")
    - 0.015 * (pl.col("peak_heart_rate_bpm") - 138)
    + 0.004 * (pl.col("total_cholesterol_mg_dl") - 245)
    + 0.008 * (pl.col("resting_bp_mmhg") - 132)
    - 1.0,
    blank_shares={
        "resting_bp_mmhg": 0.03,
        "total_cholesterol_mg_dl": 0.12,
        "high_fasting_glucose": 0.05,
        "st_slope": 0.1,
    },
)

POPULATIONS = {
    "framingham": Population(
        _community_history,
        lambda draw, published: pl.DataFrame(),
        other_log_odds=0.005 * (pl.col("total_cholesterol_mg_dl") - 237)
        + 0.012 * (pl.col("cigarettes_per_day") - 9)
        + 0.8 * pl.col("previous_stroke"),
        blank_shares={
            "education": 0.025,
            "cigarettes_per_day": 0.007,
            "bp_medication": 0.012,
            "total_cholesterol_mg_dl": 0.012,
            "bmi": 0.005,
            "glucose_mg_dl": 0.09,
        },
    ),
    "prevent": Population(
        _routine_history,
        lambda draw, published: pl.DataFrame(),
        # These patients fare worse than PREVENT's, and it has no term for weight.
        other_log_odds=0.6 + 0.07 * (pl.col("bmi") - 28),
        blank_shares={"hdl_mg_dl": 0.015, "bmi": 0.03, "hba1c_percent": 0.5, "uacr_mg_g": 0.8},
    ),
    "alizadeh": Population(
        _clinic_history,
        _clinic_findings,
        other_log_odds=0.7 * pl.col("wall_motion_regions")
        + 0.9 * pl.col("t_inversion")
        + 0.6 * pl.col("st_depression")
        + 1.2 * pl.col("q_wave")
        + 0.6 * pl.col("family_history")
        - 0.04 * (pl.col("ejection_fraction_percent") - 48)
        - 0.3,
        blank_shares={"esr_mm_h": 0.05, "ldl_mg_dl": 0.02, "ejection_fraction_percent": 0.02},
    ),
    "heart": _EXERCISE_TESTED,
    "uci": replace(
        _EXERCISE_TESTED,
        other_log_odds=_EXERCISE_TESTED.other_log_odds
        + 0.7 * pl.col("vessels_on_fluoroscopy")
        + 1.0 * (pl.col("thallium_scan") != "normal")
        - 0.9,
        blank_shares=_EXERCISE_TESTED.blank_shares
        | {"vessels_on_fluoroscopy": 0.4, "thallium_scan": 0.3},
    ),
}
