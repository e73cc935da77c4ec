"""The rows of the one Markdown table that a run prints."""

from benchmarks.speed.bench import Timing

HEADER = "| Work | cadrisk | Baseline | Ratio | Target |\n|---|--:|--:|---|---|"


def alone(work: str, ours: Timing) -> None:
    _print(work, _seconds(ours), "", "", "")


def faster(work: str, ours: Timing, baseline: Timing, target: float | None = None) -> None:
    ratio = baseline.seconds / ours.seconds
    aim = _judged(f"{target:g}", ratio >= target) if target else ""
    _print(work, _seconds(ours), _seconds(baseline), f"{ratio:.1f} times faster", aim)


def slower(work: str, ours: Timing, baseline: Timing, at_most: float | None = None) -> None:
    ratio = ours.seconds / baseline.seconds
    aim = _judged(f"{at_most:g} at most", ratio <= at_most) if at_most else ""
    _print(work, _seconds(ours), _seconds(baseline), f"{ratio:.1f} times the time", aim)


def memory(ours: Timing, baseline: Timing, under_gib: float | None = None) -> None:
    aim = _judged(f"Under {under_gib:g} GiB", ours.peak_gib < under_gib) if under_gib else ""
    _print("Its peak memory", f"{ours.peak_gib:.1f} GiB", f"{baseline.peak_gib:.1f} GiB", "", aim)


def _judged(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}: **missed**"


def _seconds(timing: Timing) -> str:
    return f"{timing.seconds:.{2 if timing.seconds < 1 else 1}f} s"


def _print(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
