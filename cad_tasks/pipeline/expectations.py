"""Has a study's expectations judge its files, against what the warehouse knows of earlier ones.

Import it late, since it brings Great Expectations.
"""

import dataclasses
import math
from functools import cache, cached_property

import polars as pl

from cad_tasks.ingest import tolerances
from cad_tasks.ingest.expectations import COVERED, Batch, Expectations, Result
from cad_tasks.ingest.file_names import feed_of
from cad_tasks.ingest.tolerances import Bounds, Habit, Risks
from cad_tasks.ingest.validation.exclusions import OTHER_INSTRUMENT
from cad_tasks.monitor.time_at_risk import days_between
from cad_tasks.pipeline.run import Run
from cad_tasks.study.definition import Expectation
from cad_tasks.study.frames import ROW_SCHEMA
from cad_tasks.study.outcomes import Outcomes, horizon_days
from cad_tasks.warehouse import expectations, files, trainings
from cad_tasks.warehouse.baseline import MIN_BASELINE, first_sound_files
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.expectations import NEARLY_NONE
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.rows import exclusion_counts

# A longer file is judged on an even sample of no more than about this many rows.
MAX_ROWS = 200_000
# An unusual size is no part of a feed's habit, until it has come on this many nights.
NIGHTS_TO_A_NEW_HABIT = 3
# With fewer patients than this, no rate of the outcome is known.
MIN_KNOWN = 30


def judge(
    run: Run, definition: Definition, own: tuple[Expectation, ...], waiting: list[FileRecord]
) -> list[Result]:
    """Judge files that were typed under `definition`, and store the results."""
    wanted = Expectations(definition.study.model_copy(update={"expectations": own}))
    history = _History(run.db, definition, needs_rows=bool(own))
    found = [(file, result) for file in waiting for result in wanted.validate(history.batch(file))]
    rows = [{"file_id": file.file_id, **dataclasses.asdict(result)} for file, result in found]
    expectations.replace_results(run.db, pl.DataFrame(rows, infer_schema_length=None))
    return [result for _, result in found]


class _History:
    """Sets each file's bounds by what came before it."""

    def __init__(self, db: Database, definition: Definition, needs_rows: bool) -> None:
        self._db, self._definition, self._study = db, definition, definition.study
        self._needs_rows = needs_rows
        self._habit = cache(self._read_habit)
        self._training = cache(lambda before: expectations.training_cells(db, definition, before))

    def batch(self, file: FileRecord) -> Batch:
        sampling = math.ceil(file.rows_received / MAX_ROWS)
        habit = None
        if file.role == "scoring" and file.feed is not None:
            is_loading = file.file_id == self._next_file_id
            habit = self._habit(file.feed, file.received_run_id, is_loading)
        bounds: dict[str | None, Bounds] = {None: tolerances.row_count(habit)}
        n_uncovered = self._count_uncovered([file.file_id]) if file.rows_excluded else 0
        if file.role == "scoring" and n_uncovered:
            bounds |= self._coverage_bounds(file).items()
        rows = cells = pl.DataFrame()
        if self._needs_rows or file.role != "scoring":
            rows = expectations.typed_rows(self._db, self._definition, file, sampling)
        if file.role != "scoring" and rows.height:
            bounds["outcome"] = self._outcome_bounds(file, rows)
        rows = rows.drop(self._absent(rows))
        if file.role != "outcomes":
            inputs = expectations.new_inputs(self._db, self._definition, file, sampling)
            cells = _good_cells(inputs, expectations.new_problems(self._db, file, sampling))
            bounds |= self._column_bounds(file, inputs, cells).items()
        return Batch(file.role, file.rows_received, rows, cells, bounds, sampling, n_uncovered)

    def _absent(self, rows: pl.DataFrame) -> list[str]:
        """The columns that the file may lack, and that it lacks or leaves empty."""
        optional = {name for name, column in self._study.columns.items() if column.may_be_absent}
        others = {"patient_id", "examined_on", "centre", *self._study.columns}
        optional |= ROW_SCHEMA.keys() - others
        return [each.name for each in rows if each.name in optional and not each.count()]

    def _column_bounds(
        self, file: FileRecord, inputs: pl.DataFrame, cells: pl.DataFrame
    ) -> dict[str, Bounds]:
        if cells.is_empty():
            return {}
        before = file.file_id if file.role == "training" else self._next_file_id
        n_training, n_unfilled = self._training(before)
        # With no training to go by, bad cells are still judged, and blanks are left to drift.
        usual = {
            each.name: n_unfilled[each.name] / n_training
            if n_training
            else each.null_count() / max(1, len(each))
            for each in inputs.drop(self._absent(inputs))
        }
        return tolerances.filled_shares(usual, n_training, cells.height)

    def _coverage_bounds(self, file: FileRecord) -> dict[str, Bounds]:
        """An equation excludes a row with a blank or a wrong unit, so no other check sees it."""
        earlier = self._first_files.filter(pl.col("file_id") < file.file_id)
        if (n_earlier := int(earlier["rows_received"].sum())) < MIN_BASELINE:
            return {}
        n_uncovered = self._count_uncovered(earlier["file_id"].to_list())
        return {COVERED: tolerances.covered_share(n_uncovered, n_earlier, file.rows_received)}

    def _count_uncovered(self, file_ids: list[int]) -> int:
        """Whom the study itself leaves out is no fault of a file's."""
        own = {OTHER_INSTRUMENT, *(criterion.message for criterion in self._study.eligibility)}
        return sum(n for why, n in exclusion_counts(self._db, file_ids).items() if why not in own)

    @cached_property
    def _first_files(self) -> pl.DataFrame:
        return first_sound_files(self._db, self._study.name, self._definition.definition_id)

    @cached_property
    def _next_file_id(self) -> int:
        return files.next_file_id(self._db)

    @cached_property
    def _sizes(self) -> pl.DataFrame:
        sizes = expectations.recent_sizes(self._db, self._study.name)
        return sizes.with_columns(feed=pl.Series(map(feed_of, sizes["file_name"]), dtype=pl.String))

    def _read_habit(self, feed: str, night: int, is_loading: bool) -> Habit | None:
        sizes = self._sizes.filter(feed=feed)
        is_new_habit = pl.col("night").filter("was_unusual").n_unique() >= NIGHTS_TO_A_NEW_HABIT
        before = sizes.filter(pl.col("night") < night).filter(~pl.col("was_unusual") | is_new_habit)
        # Wards that differ only by a number are one feed, and a new one has no habit yet.
        n_files = sizes.filter(night=night).height + is_loading
        if before.is_empty() or n_files > max(before["night"].unique_counts()):
            return None
        return Habit(before["night"].n_unique(), min(before["n_rows"]), max(before["n_rows"]))

    def _outcome_bounds(self, file: FileRecord, rows: pl.DataFrame) -> Bounds:
        """On the share with the outcome. They give way as far as one outcome alone is plausible."""
        low, high, n = NEARLY_NONE, 1 - NEARLY_NONE, rows.height
        share = rows["outcome"].sum() / n
        if low <= share <= high:
            return Bounds(low, high)
        expect = self._expected_of_training if file.role == "training" else self._expected_of_listed
        n_events, n_others, basis = expect(file, rows)
        return Bounds(min(low, n_events / n), max(high, 1 - n_others / n), basis)

    def _expected_of_training(self, file: FileRecord, rows: pl.DataFrame) -> tuple[int, int, str]:
        """The fewest events and the fewest others that it could honestly have, and why."""
        known = trainings.current_visits(self._db, self._definition, without_file=file.file_id)
        followed = float(self._outcomes_of(rows).time.sum())
        if known.height < MIN_KNOWN or known["outcome"].n_unique() < 2:
            return (
                min(1, tolerances.fewest(tolerances.RAREST * followed)),
                min(1, tolerances.fewest((1 - tolerances.COMMONEST) * rows.height)),
                f", which is hardly possible in {rows.height:,} patients",
            )
        earlier, share = self._outcomes_of(known), known["outcome"].to_numpy().mean()
        return (
            tolerances.fewest(earlier.n_events / max(1, earlier.time.sum()) * followed),
            tolerances.fewest((1 - share) * rows.height),
            f", against {share:.0%} of the patients in earlier training files",
        )

    def _outcomes_of(self, rows: pl.DataFrame) -> Outcomes:
        if self._study.has_follow_up:
            days = days_between(pl.col("examined_on"), pl.col("outcome_on"))
            rows = rows.with_columns(pl.col("follow_up_days").fill_null(days).clip(lower_bound=0))
        return Outcomes.of(self._study, rows)

    def _expected_of_listed(self, file: FileRecord, rows: pl.DataFrame) -> tuple[int, int, str]:
        """The same of an outcomes file, by its patients' risks. It may list the events alone."""
        listed = expectations.listed_patients(self._db, file)
        if listed.height < MIN_KNOWN:
            return 0, 0, ""
        risks, followed = listed["risk"].to_numpy(), pl.repeat(1.0, listed.height, eager=True)
        if self._study.outcome.horizon_years:
            followed = (listed["days"] / horizon_days(self._study)).clip(0, 1).fill_null(1)
        sources = listed["file_id"].unique().to_list()
        scored = Risks(*expectations.risks_beside(self._db, file.study, sources))
        is_events_only = tolerances.may_all_be_events(
            Risks(len(risks), risks.mean(), risks.var()), scored
        )
        in_sample = rows.height / (file.rows_accepted + file.rows_duplicate)
        return (
            tolerances.fewest(in_sample * (risks @ followed.to_numpy())),
            0 if is_events_only else tolerances.fewest(in_sample * (1 - risks).sum()),
            f", though their mean risk was {risks.mean():.0%}",
        )


def _good_cells(inputs: pl.DataFrame, problems: pl.DataFrame) -> pl.DataFrame:
    """A row for each accepted or quarantined one, with a null where its cell is bad or blank."""
    good = inputs.select(pl.when(pl.all().is_not_null()).then(1.0).name.keep())
    if problems.is_empty():
        return good
    quarantined = problems.group_by("row_number").agg(
        pl.when(~pl.col("column_name").eq(name).any()).then(1.0).alias(name)
        for name in good.columns
    )
    return pl.concat([good, quarantined.drop("row_number")])
