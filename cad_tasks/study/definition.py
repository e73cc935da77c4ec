"""What a study's TOML file may say."""

import hashlib
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator
from pydantic_core import to_jsonable_python

from cad_tasks.core.toml_files import Declared
from cad_tasks.core.workspace import ROLES, Role
from cad_tasks.study.card import CardAnswers

# Names become folders, views and columns, so they are kept to what needs no escaping anywhere.
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,59}$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Severity = Literal["info", "warning", "critical"]
# What only words a score, and so can change with no retraining.
_WORDING: dict[str, Any] = {
    "title": True,
    "bands": True,
    "outcome": {"label"},
    "columns": {"__all__": {"label", "treatment"}},
}
# What bears on no score at all.
_ASIDE = {"expectations": True, "card": True}
# What rows carry of follow-up. A study with no horizon may have columns of these names.
FOLLOW_UP_COLUMNS = frozenset({"follow_up_days", "died", "sent_in", "received_on"})
_TREATMENT = re.compile(
    r"treat|therap|medicat|medicine|drug|prescri|(?<!cy)statin|aspirin|blocker|inhibitor|diuretic"
    r"|metformin|anti-?(hypertens|platelet|coagul)|lowering|stent|bypass|meds\b"
    r"|\b(dose|rx|on insulin|acei|arb|cabg|pci)\b",
    re.IGNORECASE,
)


class Estimate(Declared):
    """A published equation for a measure, with a SQL expression for each of its inputs."""

    name: str
    inputs: dict[str, str]


class Column(Declared):
    """One input. `derive` is a SQL expression over the other columns."""

    label: str
    type: Literal["number", "flag", "category", "date"] = "number"
    unit: str = ""
    range: tuple[float, float] | None = None
    # Where most patients lie. It tells a wrong unit that `range` lets through: pounds for kg.
    typical: tuple[float, float] | None = None
    # A category's levels, in order, or a flag's `yes` and `no`, each with its other spellings.
    codes: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    may_be_blank: bool = True
    may_be_absent: bool = False
    # What a higher number, a yes, or a later level is known to do to the risk.
    direction: Literal["raises", "lowers"] | None = None
    predictor: bool = True
    derive: str | None = None
    # Fills its blanks from other columns, as eGFR from creatinine.
    estimate: Estimate | None = None
    # Unset, its label tells.
    treatment: bool | None = None

    @property
    def is_treatment(self) -> bool:
        return bool(_TREATMENT.search(self.label)) if self.treatment is None else self.treatment

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(self.codes) if self.type == "category" else ()

    @property
    def codes_text(self) -> str:
        """`female (f, 0), male (m, 1)`: each level with its other spellings."""
        others = {level: [s for s in spelt if s != level] for level, spelt in self.codes.items()}
        return ", ".join(f"{level} ({', '.join(s)})" if s else level for level, s in others.items())

    @property
    def range_text(self) -> str:
        """`60 to 300 mmHg`, or nothing where there is no range."""
        if not self.range:
            return ""
        return f"{self.range[0]:,.10g} to {self.range[1]:,.10g} {self.unit}".strip()


class Outcome(Declared):
    """What the study predicts. With a horizon it is a future event; without, a finding now."""

    label: str
    aliases: tuple[str, ...] = ()
    disease: tuple[str, ...] = ("yes",)
    healthy: tuple[str, ...] = ("no",)
    missing: tuple[str, ...] = ()
    horizon_years: float | None = Field(default=None, gt=0)
    date_aliases: tuple[str, ...] = ("outcome_date",)
    # Other headers for the columns of follow-up, which are read only where there is a horizon.
    follow_up_days_aliases: tuple[str, ...] = ()
    follow_up_years_aliases: tuple[str, ...] = ()
    died_aliases: tuple[str, ...] = ()
    # How long an outcome may take to be reported before its absence counts against follow-up.
    reporting_lag_days: int = Field(default=90, ge=0)


class Identity(Declared):
    """The headers that say whose row it is, and when and where it was taken."""

    patient_id: tuple[str, ...] = ("patient_id", "mrn", "id")
    examined_on: tuple[str, ...] = ("examined_on",)
    centre: tuple[str, ...] = ("centre",)
    centre_from_file_name: bool = False
    # Whether one id is one patient at every centre. Unset, an id belongs to its centre.
    ids_are_shared: bool | None = None
    identical_rows_count_once: bool = False


class Rule(Declared):
    """A SQL condition across columns that every row must meet. A blank operand passes."""

    check: str
    message: str


class Expectation(Declared):
    """One of Great Expectations' expectations, of the typed rows of each file of these roles."""

    type: str
    # As JSON, which is how a definition is stored.
    kwargs: Annotated[dict[str, Any], AfterValidator(to_jsonable_python)] = Field(default={})
    severity: Severity = "warning"
    roles: tuple[Role, ...] = ROLES

    @property
    def columns(self) -> list[str]:
        """Those whose values it reads."""
        keys = ("column", "column_A", "column_B")
        named = [self.kwargs[key] for key in keys if key in self.kwargs]
        return [str(name) for name in (*named, *self.kwargs.get("column_list", ()))]

    @property
    def column(self) -> str | None:
        return next(iter(self.columns), None)


class Band(Declared):
    """A band of risk that ends just `below` an edge or `up_to` and including it."""

    name: str
    below: float | None = Field(default=None, gt=0, lt=1)
    up_to: float | None = Field(default=None, gt=0, lt=1)


TEN_YEAR_BANDS = (
    Band(name="low", below=0.10),
    Band(name="intermediate", below=0.20),
    Band(name="high"),
)
PRE_TEST_BANDS = (
    Band(name="very low", up_to=0.05),
    Band(name="low", up_to=0.15),
    Band(name="moderate", up_to=0.50),
    Band(name="high", up_to=0.85),
    Band(name="very high"),
)


class ClinicalScore(Declared):
    """A published equation with a SQL expression for each of its inputs, or else a `column`."""

    name: str = ""
    inputs: dict[str, str] = Field(default_factory=dict)
    column: str = ""
    # It scores until there are outcomes, and models then learn a correction to it.
    start: bool = False
    # The patient from whom its reasons are measured.
    reference: dict[str, bool | float | str] = Field(default_factory=dict)


class PublicCohort(Declared):
    """The public patients that a built-in study knows by a digest of their rows."""

    name: str
    marks: tuple[str, ...] = ()
    # Why no model trained on these rows can be used, if that is so.
    flaw: str | None = None


class Study(Declared):
    """One clinical question and its columns."""

    name: Name
    title: str
    outcome: Outcome
    columns: dict[Name, Column]
    identity: Identity = Identity()
    # The column order of files that come with no header row; `outcome` stands for the outcome.
    headerless: tuple[str, ...] = ()
    # How to read 03/04/2024. Unset, a file's own dates must show it.
    day_first: bool | None = None
    rules: tuple[Rule, ...] = ()
    # A row that fails one of these is excluded, where one that fails a rule is quarantined.
    eligibility: tuple[Rule, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    bands: tuple[Band, ...] = ()
    # Each grouping's name, then a SQL condition for each of its groups.
    subgroups: dict[str, dict[str, str]] = Field(default_factory=dict)
    clinical_score: ClinicalScore | None = None
    public_cohort: PublicCohort | None = None
    card: CardAnswers = CardAnswers()

    @property
    def predictors(self) -> dict[str, Column]:
        """The columns that learners see, in the order of the feature matrix."""
        return {
            name: column
            for name, column in self.columns.items()
            if column.predictor and column.type != "date"
        }

    @property
    def has_follow_up(self) -> bool:
        """Whether outcomes have times. A stored version may use their names for its own columns."""
        return bool(self.outcome.horizon_years) and FOLLOW_UP_COLUMNS.isdisjoint(self.columns)

    @property
    def starts_from_score(self) -> bool:
        return self.clinical_score is not None and self.clinical_score.start

    @property
    def risk_bands(self) -> tuple[Band, ...]:
        """The declared bands, or the conventional ones for this kind of question."""
        return self.bands or (TEN_YEAR_BANDS if self.outcome.horizon_years else PRE_TEST_BANDS)

    @property
    def digest(self) -> str:
        """Changes with any score or its wording, and with nothing else."""
        return self._digest_without({})

    @property
    def meaning(self) -> str:
        """A digest that changes only if the rows would be read, or a model fitted, otherwise."""
        return self._digest_without(_WORDING)

    def _digest_without(self, keys: dict[str, Any]) -> str:
        text = self.model_dump_json(exclude_defaults=True, exclude=keys | _ASIDE)
        return hashlib.sha256(text.encode()).hexdigest()

    def label_of(self, column: str) -> str:
        """Also for `risk` itself, and for a column that the definition has since dropped."""
        if column in self.columns:
            return self.columns[column].label
        return "predicted risk" if column == "risk" else column.replace("_", " ")

    @model_validator(mode="after")
    def _has_a_predictor(self) -> Self:
        if not self.predictors:
            raise ValueError("`columns` needs at least one predictor")
        return self
