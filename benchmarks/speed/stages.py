"""Runs a command, and notes which stage its main thread is in: stages OUT.json ARGUMENT..."""

import json
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from traceback import walk_stack

INTERVAL_SECONDS = 0.002
OTHER = "All else"
# By the innermost of these functions that is running.
STAGES = {
    "_find_and_load": "Importing libraries",
    "connect": "Starting Prefect's server",
    "load_arrival": "Reading, typing and validating; keeping the cells",
    "Staging.add": "Staging the typed rows",
    "Staging.store": "Finding duplicates; storing rows and inputs",
    "_record": "Recording the file",
    "_add_scores": "Waiting for risks and reasons",
    "unscored_rows": "Reading the inputs back",
    "add_scores": "Storing the scores",
    "run_expectations": "Great Expectations",
    "record_drift": "Drift and findings",
    "update_findings": "Drift and findings",
    "write_worklists": "Worklist and report",
    "report": "Worklist and report",
    "open_run": "Opening the warehouse; publishing",
    "export_results": "Reading the scores back; writing them out",
}


def table(profiles: dict[str, dict[str, float]]) -> str:
    lines = [["Seconds in", *profiles], ["---", *["--:"] * len(profiles)]]
    for stage in dict.fromkeys([*STAGES.values(), OTHER]):
        seconds = [profile.get(stage) for profile in profiles.values()]
        lines.append([stage, *(f"{each:.2f}" if each else "" for each in seconds)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _sample(seconds: Counter[str], is_over: threading.Event) -> None:
    before = time.perf_counter()
    while not is_over.wait(INTERVAL_SECONDS):
        stack = walk_stack(sys._current_frames()[threading.main_thread().ident])
        names = (frame.f_code.co_qualname for frame, _ in stack)
        stage, now = next(filter(None, map(STAGES.get, names)), OTHER), time.perf_counter()
        seconds[stage] += now - before
        before = now


if __name__ == "__main__":
    out, seconds, is_over = Path(sys.argv.pop(1)), Counter(), threading.Event()
    sampler = threading.Thread(target=_sample, args=(seconds, is_over))
    sampler.start()
    try:
        from cad_tasks.flows.cli import main

        main()
    finally:
        is_over.set()
        sampler.join()
        out.write_text(json.dumps(seconds))
