"""Prints the tables of docs/gate.md and docs/monitoring.md."""

from pathlib import Path
from statistics import median_high

import typer

from benchmarks.error_rates.checks import share_passing
from benchmarks.error_rates.cohorts import honest, inverted, read_rows, shuffled, uci_centres
from benchmarks.error_rates.contradiction import centres_refused, share_refused
from benchmarks.error_rates.drift import nightly_alerts
from benchmarks.error_rates.slips import month_of_first_slip
from cad_tasks.core.settings import Compute
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.study.catalogue import load_study

FILES = {
    "framingham": "framingham.csv",
    "alizadeh": "z_alizadeh_sani.xlsx",
    "uci": "processed.cleveland.data",
}
SPOILS = honest, inverted, shuffled

app = typer.Typer(add_completion=False)


@app.command()
def checks(data: Path, repeats: int = 30) -> None:
    """Cohort, patients, then the share that pass with honest and with shuffled outcomes."""
    with open_workers(Compute()) as workers:
        for name, n in (("uci", 150), ("alizadeh", 150), ("framingham", 150), ("framingham", 300)):
            study = load_study(name)
            cohort = read_rows(study, data / FILES[name])
            shares = (
                share_passing(study, cohort, n, spoil, repeats, workers)
                for spoil in (honest, shuffled)
            )
            _row(name, n, *shares)


@app.command()
def contradiction(data: Path, repeats: int = 100) -> None:
    """Cohort, known rows, new rows, then the share refused if honest, inverted and shuffled."""
    sizes = {
        "framingham": [(0, 300), (0, 1000), (300, 300), (2000, 30), (2000, 300), (2000, 1000)],
        "alizadeh": [(0, 100), (200, 100)],
        "uci": [(0, 100), (200, 30), (200, 100)],
    }
    for name, pairs in sizes.items():
        study = load_study(name)
        cohort = read_rows(study, data / FILES[name])
        for pair in pairs:
            _row(name, *pair, *(share_refused(study, cohort, *pair, s, repeats) for s in SPOILS))
    refusals = [centres_refused(uci_centres(data), spoil) for spoil in SPOILS]
    for centre in refusals[0]:
        _row(centre, *(f"{sum(found[centre])} of {len(found[centre])}" for found in refusals))


@app.command()
def drift(times: int = 1) -> None:
    """Training rows, new rows, the shift in mmHg, and nights with an alert. `times` adds nights."""
    steady = (300, 20, 40), (300, 500, 40), (300, 200_000, 10), (4000, 200_000, 10)
    for n_training, n_new, nights in steady:
        alerted = list(map(bool, nightly_alerts("framingham", n_training, n_new, times * nights)))
        _row(n_training, n_new, 0, f"{sum(alerted)} of {len(alerted)}")
    for n_training in (300, 4000):
        shifted = nightly_alerts("framingham", n_training, 500, times * 15, systolic_shift=15)
        named = ["systolic_bp_mmhg" in alerts for alerts in shifted]
        _row(n_training, 500, 15, f"{sum(named)} of {len(named)}")


@app.command()
def slips(repeats: int = 40) -> None:
    """The true hazard over the predicted, hospitals that see a slip, and their median month."""
    for ratio in (1, 1.2, 1.5, 2, 3, 0.3):
        months = [month for seed in range(repeats) if (month := month_of_first_slip(ratio, seed))]
        _row(f"{ratio:g}", f"{len(months)} of {repeats}", median_high(months) if months else "")


def _row(*cells: object) -> None:
    shown = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


app()
