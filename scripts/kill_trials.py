"""Kills a driver actor, the market actor, a node or the whole run at seeded minutes, and compares digests.

From a checkout: .venv/bin/python -m scripts.kill_trials [TRIAL_COUNT [FIRST_SEED]]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from actors.local_cluster import start_local_cluster
from fleet.model.stand_in import run_mock_server
from tests.cluster.runs import (
    answer_deterministically,
    build_model_arguments,
    run_faulty_fleet,
    run_with_fault,
)

FAULT_TARGETS = ("driver", "market", "driver", "run", "driver", "market", "node", "driver", "market", "run")


def main(trial_count: int = 50, first_seed: int = 0) -> int:
    """Print each trial's result, and return 1 if any digest differs from that of a run with no fault."""
    recovered_counts = Counter[str]()
    with (
        tempfile.TemporaryDirectory() as scratch_directory,
        run_mock_server(answer_deterministically) as server,
        start_local_cluster() as cluster,
    ):
        cluster.worker, model_arguments = cluster.add_node(), build_model_arguments(server.url)
        expected = run_faulty_fleet(Path(scratch_directory, "expected"), "engine=inline", *model_arguments)
        for seed in range(first_seed, first_seed + trial_count):
            fault_target = FAULT_TARGETS[seed % len(FAULT_TARGETS)]
            (directory := Path(scratch_directory, str(seed))).mkdir()
            summary = run_with_fault(fault_target, seed, directory, cluster, *model_arguments)
            has_recovered = summary["digest"] == expected["digest"]
            recovered_counts[fault_target] += has_recovered
            outcome = "same digest" if has_recovered else "DIFFERENT DIGEST"
            print(seed, fault_target, outcome, summary["engine"]["restarts"], flush=True)
    print(f"{recovered_counts.total()} of {trial_count} gave the expected digest: {dict(recovered_counts)}")
    return recovered_counts.total() != trial_count


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
