"""Measures how long `fleet review` takes on 300 cities by 365 days, from the CSV file to the reports.

usage: python -m scripts.time_review [CASE ...]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.review.generated_panels import PanelDesign, generate_table

CASES = {
    "one_start": PanelDesign(100, 200, 365, (200,)),
    "gaps": PanelDesign(100, 200, 365, (200,), missing_fraction=0.05),
    "five_waves": PanelDesign(150, 150, 365, (120, 160, 200, 240, 280)),
    "own_starts": PanelDesign(200, 100, 365, tuple(range(100, 300))),
    "one_city": PanelDesign(1, 299, 365, (300,), factor_scale=0.1),
    "three_cities": PanelDesign(3, 297, 365, (300,), factor_scale=0.1),
}


def time_review(design: PanelDesign, directory: Path) -> str:
    """Review a generated panel in a subprocess, and return its method and times as Markdown table cells."""
    table = generate_table(design, effect=2).dropna()
    table["day"] = np.datetime64("2025-12-31") + table["day"].to_numpy()
    table.to_csv(directory / "panel.csv", index=False)
    options = ["panel=panel.csv", "unit=city", "time=day", "outcome=sales", "treated=on", "out=review"]
    command = [sys.executable, "-m", "sims.cli", "review", *options]
    start_time, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    wall_seconds, cpu_seconds = time.perf_counter() - start_time, get_child_cpu_seconds() - start_cpu_seconds
    method = json.loads((directory / "review" / "review.json").read_bytes())["method"]
    return f"{method} | {wall_seconds:.1f} | {cpu_seconds:.1f}"


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    print("| Case | Method | Seconds | CPU seconds |\n|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as temporary_directory:
            print(f"| {name} | {time_review(CASES[name], Path(temporary_directory))} |", flush=True)
