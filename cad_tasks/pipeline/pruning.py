"""Deletes old reports and worklists, where the hospital has set an age for them."""

import contextlib
from datetime import timedelta

from cad_tasks.pipeline.run import Run
from cad_tasks.report.render import FORMATS
from cad_tasks.report.write import report_path
from cad_tasks.warehouse import runs, summaries


def prune_documents(run: Run) -> int:
    """Each study keeps its newest of each, however old. Returns the number of files deleted."""
    if not (days := run.settings.schedule.keep_documents_days):
        return 0
    workspace, n_deleted = run.workspace, 0
    starts = runs.start_times(run.db)
    for study in summaries.reported_studies(run.db):
        pages = {each: report_path(workspace.reports, study, each) for each in starts}
        kinds = [{each: page.with_suffix(form) for each, page in pages.items()} for form in FORMATS]
        for paths in (*kinds, {each: workspace.worklist_file(study, each) for each in starts}):
            for run_id in [each for each in starts if paths[each].exists()][:-1]:
                if run.started_at - starts[run_id] > timedelta(days):
                    paths[run_id].unlink()
                    n_deleted += 1
                    # Once it is empty, and so not while it holds a file of someone's own.
                    with contextlib.suppress(OSError):
                        pages[run_id].parent.rmdir()
    return n_deleted
