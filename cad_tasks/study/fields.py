"""What a file of each role may hold, and which header stands for which field."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from cad_tasks.core.workspace import Role
from cad_tasks.study.definition import Column, Study
from cad_tasks.study.spelling import (
    USUAL_MISSING,
    code_keys,
    header_key,
    levels_by_key,
    outcomes_by_key,
)
from cad_tasks.study.units import Unit, find_unit, units_of

_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]\s*", re.DOTALL)
_LONGEST_UNIT = 20
_DAY_FIRST = {"ddmmyyyy": True, "ddmmyy": True, "mmddyyyy": False, "mmddyy": False}
_PRESSURES = {"systolic": {"systolic", "sbp", "sysbp"}, "diastolic": {"diastolic", "dbp", "diabp"}}
_BOTH_PRESSURES = ("blood pressure", "bp", "nibp", "sbp/dbp", "systolic/diastolic")
_TEXT = Column(label="text", type="category", may_be_absent=True)
_DATE = Column(label="date", type="date", may_be_absent=True)
# The times have no range: below 0 an event is history, and 999 days is no code for a blank.
FOLLOW_UP = {
    "follow_up_days": Column(label="days to the event, death or last contact", may_be_absent=True),
    "follow_up_years": Column(label="the same in years", may_be_absent=True),
    "died": Column(
        label="follow-up ended in death",
        type="flag",
        codes={"no": ("0", "alive"), "yes": ("1", "dead", "died", "deceased")},
        may_be_absent=True,
    ),
}


@dataclass(frozen=True, eq=False)
class Field:
    """A study's column, its outcome, or one of the columns that identify a row."""

    name: str
    column: Column
    headers: tuple[str, ...]
    # Each code's key and the level that it stands for. Empty unless a flag or a category.
    levels: dict[str, str] = field(default_factory=dict)
    # Several of its headers may come in one file, and then the first listed is the one read.
    headers_are_ranked: bool = False

    @cached_property
    def units(self) -> list[Unit]:
        return units_of(self.name, self.column)

    @property
    def stem(self) -> str:
        """Its name without its unit: `total_cholesterol` for `total_cholesterol_mg_dl`."""
        words = self.name.split("_")
        for n_kept in range(1, len(words)):
            if find_unit("".join(words[n_kept:]), self.units[:1]):
                return "_".join(words[:n_kept])
        return self.name

    @cached_property
    def pressure(self) -> str | None:
        """`systolic` or `diastolic`, if it is one half of a cell such as `120/80`."""
        words = set(re.split(r"[\W_]+", f"{self.name} {self.column.label}".casefold()))
        is_pressure = self.column.type == "number" and self.column.unit in ("", "mmHg", "kPa")
        return next((half for half in _PRESSURES if is_pressure and words & _PRESSURES[half]), None)

    @property
    def codes_text(self) -> str:
        return self.column.codes_text or "no (0), yes (1)"

    @cached_property
    def missing(self) -> set[str]:
        """The keys that mean a blank. A declared code, such as `none`, is not among them."""
        usual = set(code_keys(USUAL_MISSING)) - self.levels.keys()
        return usual | set(code_keys(self.column.missing))


@dataclass(frozen=True)
class HeaderMatch:
    """The field that a header names, with what the header says of the cells below it."""

    field: Field
    rank: int = 0
    # The unit that the header states after the name, if it does.
    unit: Unit | None = None
    day_first: bool | None = None
    holds_both_pressures: bool = False

    @property
    def factor(self) -> float:
        return self.unit.factor if self.unit else 1


def column_field(name: str, column: Column) -> Field:
    levels = levels_by_key(column) if column.type in ("flag", "category") else {}
    return Field(name, column, (name, *column.aliases), levels)


def fields_of(study: Study, role: Role) -> list[Field]:
    """Every field that a file may hold. An outcomes file needs no inputs, but needs ids."""
    identity, outcome = study.identity, study.outcome
    id_column = _TEXT.model_copy(
        update={"may_be_absent": role != "outcomes", "may_be_blank": role != "outcomes"}
    )
    outcome_column = Column(
        label=outcome.label,
        type="flag",
        codes={"no": outcome.healthy, "yes": outcome.disease},
        missing=outcome.missing,
        may_be_blank=False,
        may_be_absent=role == "scoring",
    )
    outcome_dates = (*outcome.date_aliases, "outcome_on", *(["date"] if role == "outcomes" else []))
    inputs = {} if role == "outcomes" else study.columns
    fields = [
        Field("patient_id", id_column, identity.patient_id, headers_are_ranked=True),
        Field("examined_on", _DATE, identity.examined_on, headers_are_ranked=True),
        Field("centre", _TEXT, identity.centre, headers_are_ranked=True),
        Field("outcome", outcome_column, ("outcome", *outcome.aliases), outcomes_by_key(outcome)),
        Field("outcome_on", _DATE, outcome_dates, headers_are_ranked=True),
        *(column_field(name, column) for name, column in inputs.items() if not column.derive),
    ]
    return fields + _follow_up_fields(study) if study.has_follow_up else fields


def _follow_up_fields(study: Study) -> list[Field]:
    """Their plain headers give way to a study's own use of them, as where death is the outcome."""
    outcome = study.outcome
    aliases = outcome.follow_up_days_aliases, outcome.follow_up_years_aliases, outcome.died_aliases
    others = [outcome.aliases, *((name, *each.aliases) for name, each in study.columns.items())]
    taken = {header_key(header) for headers in others for header in headers}
    return [
        replace(column_field(name, column), headers=own + (name,) * (header_key(name) not in taken))
        for (name, column), own in zip(FOLLOW_UP.items(), aliases, strict=True)
        if name not in study.columns
    ]


class Vocabulary:
    """The headers that a study knows in a file of one role."""

    def __init__(self, study: Study, role: Role) -> None:
        self.fields = fields_of(study, role)
        self.outcome_names = {"outcome", "outcome_on", *FOLLOW_UP} - study.columns.keys()
        self.required = [
            field
            for field in self.fields
            if not field.column.may_be_absent and not field.column.estimate
        ]
        declared = {
            header_key(header): HeaderMatch(
                _as_headed(field, header), rank * field.headers_are_ranked
            )
            for field in reversed(self.fields)
            for rank, header in reversed(list(enumerate(field.headers)))
        }
        self._named = {
            header_key(field.stem): HeaderMatch(field) for field in self.fields if field.units
        }
        self._named |= declared
        self._pressures = _pressure_columns(self.fields)

    def matches(self, label: str) -> list[HeaderMatch]:
        """The fields that a column under `label` holds: one, both pressures, or none."""
        match = self.match(label)
        for suffix in ("", "mmhg"):
            key = header_key(label).removesuffix(suffix)
            if key in self._pressures and (match is None or match.field.pressure):
                return self._pressures[key]
        return [match] if match else []

    def match(self, label: str) -> HeaderMatch | None:
        """The field that `label` names, alone or followed by a unit or a hint."""
        key = header_key(label)
        if not key:
            return None
        parts = _BRACKETED.fullmatch(label)
        named = self._named.get(header_key(parts[1])) if parts else None
        hinted = _with_hint(named, parts[2]) if parts and named else None
        return hinted or self._named.get(key) or self._with_unit(key)

    def _with_unit(self, key: str) -> HeaderMatch | None:
        """`weight_g` and `weight_in` may be other columns, so such units count only in brackets."""
        for end in range(max(1, len(key) - _LONGEST_UNIT), len(key) - 1):
            match, suffix = self._named.get(key[:end]), key[end:]
            if not match or suffix == "in":
                continue
            for spelling in (suffix, suffix.removeprefix("in")):  # as in `Age in years`
                if unit := find_unit(spelling, match.field.units):
                    return replace(match, unit=unit)
        return None


_vocabularies: dict[tuple[str, Role], Vocabulary] = {}


def vocabulary_of(study: Study, role: Role) -> Vocabulary:
    """Built once, as each file asks for it several times, and a night may bring a thousand."""
    if (key := (study.digest, role)) not in _vocabularies:
        _vocabularies[key] = Vocabulary(study, role)
    return _vocabularies[key]


def _pressure_columns(fields: list[Field]) -> dict[str, list[HeaderMatch]]:
    """The headers of a column such as `120/80`: the usual ones, and any that both halves list."""
    halves = [field for field in fields if field.pressure]
    # With two systolic pressures, as at rest and at peak, a plain header could mean either.
    is_clear = len(halves) == len({field.pressure for field in halves})
    own = [key for field in halves for key in set(map(header_key, field.headers))]
    usual = map(header_key, _BOTH_PRESSURES if is_clear and halves else ())
    holders = {key: halves for key in usual if key not in own} | {
        key: [field for field in halves if key in map(header_key, field.headers)]
        for key in own
        if own.count(key) > 1
    }
    return {
        # A column of one pressure alone ranks before it.
        key: [
            HeaderMatch(field, 1, find_unit("mmHg", field.units), holds_both_pressures=True)
            for field in held
        ]
        for key, held in holders.items()
    }


def _as_headed(field: Field, header: str) -> Field:
    """Under a header that names one of two levels, such as `male`, yes means that level."""
    levels = field.column.levels
    named = [level for level in levels if header_key(level) == header_key(header)]
    if len(levels) != 2 or not named:
        return field
    meaning = {"yes": named[0], "no": levels[1 - levels.index(named[0])]}
    flags = levels_by_key(Column(label=header, type="flag"))
    as_flag = {key: meaning[answer] for key, answer in flags.items()}
    words = {key: level for key, level in field.levels.items() if key not in code_keys(("0", "1"))}
    # Under `female`, `f` may be female or false, which are opposites. It is then no code.
    known = {
        key: level for key, level in (as_flag | words).items() if as_flag.get(key, level) == level
    }
    return replace(field, levels=known)


def _with_hint(match: HeaderMatch, hint: str) -> HeaderMatch | None:
    """Brackets that are not understood may change the meaning, so they void the match."""
    field, key = match.field, header_key(hint)
    if unit := find_unit(hint, field.units):
        return replace(match, unit=unit)
    if field.column.type == "date" and key in (*_DAY_FIRST, "yyyymmdd"):
        return replace(match, day_first=_DAY_FIRST.get(key))
    if field.levels and set(code_keys(tuple(hint.split("/")))) <= field.levels.keys():
        return match
    return match if _gives_the_same_codes(field, hint) else None


def _gives_the_same_codes(field: Field, hint: str) -> bool:
    """Whether each pair of a key such as `1=male, 0=female` is two spellings of one level."""
    for pair in re.split("[,;/]", hint):
        sides = code_keys(tuple(re.split("[=:]", pair)))
        levels = {field.levels.get(side) for side in sides}
        if len(sides) != 2 or len(levels) != 1 or None in levels:
            return False
    return True
