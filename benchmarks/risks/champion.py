"""Runs cadrisk as an analyst would: files into an inbox, `run`, then `score`."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.risks.peers import ONE_THREAD, Result
from benchmarks.risks.splits import Split
from cad_tasks.core.arrays import Floats
from cad_tasks.models.blend.fit import fit_blend
from cad_tasks.study.catalogue import definition_paths
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes

CADRISK = Path(sys.executable).with_name("cadrisk")


def run_champion(splits: list[Split]) -> list[Result]:
    """The command's risks for each split, with the CPU time of the champion's fit alone."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace")
        _train(workspace, splits)
        return [
            Result(_score(workspace, f"split_{number}", split), _fit_seconds(split))
            for number, split in enumerate(splits)
        ]


def command_seconds(split: Split) -> float:
    """The CPU time of a whole `cadrisk run` on this split alone, with all that it starts."""
    with tempfile.TemporaryDirectory() as folder:
        return _train(Path(folder, "workspace"), [split])


def _train(workspace: Path, splits: list[Split]) -> float:
    """Each split becomes a copy of its study, so that one run trains them all."""
    _cadrisk("init", workspace)
    for number, split in enumerate(splits):
        name = f"split_{number}"
        shutil.copy(definition_paths()[split.study.name], workspace / "studies" / f"{name}.toml")
        inbox = workspace / "inbox" / name / "training"
        inbox.mkdir(parents=True)
        split.train.select(*split.study.columns, "outcome").write_csv(inbox / "train.csv")
    started = _children_seconds()
    _cadrisk("run", "--learners", "blend", "--workspace", workspace)
    return _children_seconds() - started


def _score(workspace: Path, name: str, split: Split) -> Floats:
    patients, scores = workspace.with_name("test.csv"), workspace.with_name(f"{name}.csv")
    split.test.select(*split.study.columns).write_csv(patients)
    _cadrisk("score", patients, "--study", name, "--out", scores, "--workspace", workspace)
    return pl.read_csv(scores, columns=["risk"])["risk"].to_numpy()


def _fit_seconds(split: Split) -> float:
    started = time.process_time()
    matrix = feature_matrix(split.study, split.train)
    fit_blend(split.study, matrix, Outcomes.of(split.study, split.train), seed=0)
    return time.process_time() - started


def _cadrisk(*arguments: str | Path) -> None:
    subprocess.run(
        [CADRISK, *arguments], env=os.environ | ONE_THREAD, stdout=sys.stderr, check=True
    )


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
