"""The cohorts, cut into the outer folds that every contestant is fitted and judged on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

from cad_tasks.core.arrays import Floats
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.models.logistic import risk_of
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Column, Outcome, Study

UCI_CENTRES = ("cleveland", "hungarian", "switzerland", "va")
FOLDS = 5
# The recipe was developed on seeds below 100.
SEED = 2027
WCGS_PREDICTORS = (
    *("age0", "height0", "weight0", "sbp0", "dbp0", "chol0", "behpat0", "ncigs0", "arcus0"),
)
# What each simulation adds to the log-odds, from ten standard normal columns.
PLANTED: dict[str, Callable[[Floats], Floats]] = {
    "additive": lambda x: 0.4 * np.abs(x[3]),
    "products": lambda x: 0.6 * x[0] * x[1] + 0.8 * x[2] * (x[8] > 0),
    "thresholds": lambda x: 1.5 * ((x[0] > 0.5) & (x[4] > 0)) - 1.2 * ((x[1] < 0) & (x[9] > 0)),
    "three-way": lambda x: 0.8 * x[3] * np.sign(x[8]) * np.sign(x[9]),
    # No sum of products has this shape.
    "valley": lambda x: 0.8 * np.abs(x[3] - x[4]),
}


@dataclass(frozen=True)
class Split:
    """Typed rows to fit on, and others to be judged on."""

    cohort: str
    study: Study
    train: pl.DataFrame
    test: pl.DataFrame


def outer_splits(data: Path, seed: int = SEED) -> Iterator[Split]:
    framingham, alizadeh, uci = map(load_study, ("framingham", "alizadeh", "uci"))
    uci_rows = _read(uci, *(data / f"processed.{centre}.data" for centre in UCI_CENTRES))
    yield from folds("framingham", framingham, _read(framingham, data / "framingham.csv"), seed)
    yield from folds("alizadeh", alizadeh, _read(alizadeh, data / "z_alizadeh_sani.xlsx"), seed)
    yield from folds("Cleveland", uci, _read(uci, data / "processed.cleveland.data"), seed)
    yield from folds("uci", uci, uci_rows, seed)
    for centre in uci_rows["centre"].unique().sort():
        rows, is_held = _in_a_fixed_order(uci, uci_rows), pl.col("centre") == centre
        yield Split("uci, centre held out", uci, rows.filter(~is_held), rows.filter(is_held))
    for name, rows in own_cohorts(data).items():
        # One split of 40,830 patients has more to test on than five folds of any other cohort.
        yield from folds(name, own_study(rows), rows, seed)[: 1 if name == "gusto" else FOLDS]
    for name in PLANTED:
        rows = _simulated(name, 23_000, seed)
        yield Split(f"simulated, {name}", own_study(rows), rows[:3000], rows[3000:])


def folds(cohort: str, study: Study, rows: pl.DataFrame, seed: int) -> list[Split]:
    rows = _in_a_fixed_order(study, rows)
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    return [
        Split(cohort, study, rows[train], rows[test])
        for train, test in splitter.split(rows, rows["outcome"].to_numpy())
    ]


def own_study(rows: pl.DataFrame, horizon_years: float | None = None) -> Study:
    """A hospital's own study at its plainest: each column's type, and no directions."""
    columns = {}
    for values in rows.drop("outcome", "follow_up_days", "died", strict=False):
        if values.dtype == pl.String:
            codes = dict.fromkeys(values.drop_nulls().unique().sort(), ())
            columns[values.name] = Column(label=values.name, type="category", codes=codes)
        elif set(values.drop_nulls()) <= {0, 1}:
            columns[values.name] = Column(label=values.name, type="flag")
        else:
            columns[values.name] = Column(label=values.name)
    outcome = Outcome(label="outcome", horizon_years=horizon_years)
    return Study(name="own", title="Own", outcome=outcome, columns=columns)


def read_csv(path: Path) -> pl.DataFrame:
    rows = pl.read_csv(path, null_values=[".", "NA"], infer_schema_length=None)
    return rows.rename(str.lower)


def own_cohorts(data: Path) -> dict[str, pl.DataFrame]:
    wcgs, gusto = read_csv(data / "wcgs.csv"), read_csv(data / "gusto.csv")
    evans = pl.from_numpy(
        np.loadtxt(data / "evans.csv", skiprows=1, usecols=range(1, 10)),
        ["chd", "cat", "age", "chl", "smk", "ecg", "dbp", "sbp", "hpt"],
    )
    return {
        "wcgs": wcgs.select(*WCGS_PREDICTORS, outcome=pl.col("chd69") == 1),
        # Without its last two columns, which are its known interactions multiplied out.
        "evans": evans.select(pl.exclude("chd"), outcome=pl.col("chd") == 1),
        "gusto": gusto.select(
            pl.exclude("day30", "regl", "grpl", "grps", "tpa"), outcome=pl.col("day30") == 1
        ),
    }


def _simulated(name: str, n: int, seed: int) -> pl.DataFrame:
    """Correlated columns, of which the last two are seen only as flags."""
    random = np.random.default_rng(seed)
    x = 0.9 * random.normal(size=(10, n)) + 0.44 * random.normal(size=n)
    log_odds = -1.8 + 0.7 * x[0] + 0.4 * x[1] + 0.3 * x[2] + 0.5 * (x[8] > 0) + PLANTED[name](x)
    columns = {f"x{at}": values if at < 8 else values > 0 for at, values in enumerate(x)}
    return pl.DataFrame(columns | {"outcome": random.random(n) < risk_of(log_odds)})


def _read(study: Study, *paths: Path) -> pl.DataFrame:
    batches = [
        batch.rows
        for path in paths
        for batch in Validation(study, "training", read_table(path, study, "training"), path.name)
    ]
    return pl.concat(batches).unique("digest", keep="first", maintain_order=True)


def _in_a_fixed_order(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """Shuffled by content alone, so the folds do not depend on how the files were read."""
    rows = rows.sort(*study.predictors, "outcome")
    return rows[np.random.default_rng(0).permutation(rows.height)]
