"""python -m benchmarks.risks --data DIR"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.risks import follow_up, learning_curve, recent_level, yes_or_no

TABLES = ("yes-or-no", "follow-up", "learning-curve", "recent-level")


def main() -> None:
    parser = argparse.ArgumentParser(description="The default champion against its peers.")
    parser.add_argument("--data", type=Path, required=True, help="the public cohorts' folder")
    parser.add_argument("--only", choices=TABLES, help="one part of the four")
    parser.add_argument("--automl", action="store_true", help="add AutoGluon, which is slow")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path.home() / ".cache" / "cadrisk-benchmarks",
        help="where the peers' environments and predictions are kept",
    )
    options = parser.parse_args()
    data, cache = options.data, options.cache.resolve()
    makers = (
        lambda: yes_or_no.table(data, cache, options.automl),
        lambda: follow_up.table(data, cache),
        lambda: learning_curve.table(data),
        lambda: recent_level.table(data),
    )
    with threadpool_limits(1):
        for name, make in zip(TABLES, makers, strict=True):
            if options.only in (None, name):
                print(make(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
