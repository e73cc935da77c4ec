"""python -m benchmarks.risks --data DIR"""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.risks.champion import command_seconds, run_champion
from benchmarks.risks.peers import REQUIREMENTS, run_peer
from benchmarks.risks.splits import outer_splits
from benchmarks.risks.tables import Contest, cpu_table, log_loss_table


def main() -> None:
    parser = argparse.ArgumentParser(description="The default champion against AutoML.")
    parser.add_argument("--data", type=Path, required=True, help="the public cohorts' folder")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path.home() / ".cache" / "cadrisk-benchmarks",
        help="where the peers' environments and predictions are kept",
    )
    options = parser.parse_args()

    splits = outer_splits(options.data)
    with threadpool_limits(1):
        champion = run_champion(splits)
    peers = {peer: run_peer(peer, splits, options.cache.resolve()) for peer in REQUIREMENTS}
    contests = []
    for cohort in dict.fromkeys(split.cohort for split in splits):
        own = [number for number, split in enumerate(splits) if split.cohort == cohort]
        contests.append(
            Contest(
                cohort,
                outcomes=np.concatenate([splits[number].test["outcome"] for number in own]),
                champion=[champion[number] for number in own],
                peers={peer: [peers[peer][number] for number in own] for peer in peers},
            )
        )
    print(log_loss_table(contests), cpu_table(contests), sep="\n\n")
    print(f"\nA whole `cadrisk run` on {splits[0].cohort}: {command_seconds(splits[0]):.0f} s")


if __name__ == "__main__":
    main()
