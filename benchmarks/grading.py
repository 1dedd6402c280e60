"""The time that `aelab grade` takes for 150 hand-ins of the default network on digits."""

import csv
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from aecore import Config, load_data, train
from aeui.assignments.definition import format_assignment, validate_assignment
from aeui.assignments.hand_in import SUFFIX, create_hand_in
from aeui.service.assignment import Assignment, AssignmentFields
from benchmarks.reporting import Results, print_results

HAND_IN_COUNT, CODE_SIZES = 150, (2, 4, 8)
FIELDS = AssignmentFields(
    title="Beat PCA",
    settings={"epochs": 4},
    lock=("data", "epochs"),
    goal="code_size <= 4 and error <= 0.9 * pca_error",
    leaderboard="lowest error",
)


def write_hand_ins(assignment: Assignment, directory: Path) -> None:
    """Three trained runs stand for the class; grading caches nothing about a run between files.

    The last two files are a copy of the first and a truncated one.
    """
    configs = (Config.preset("deep", latent=size, **assignment.settings) for size in CODE_SIZES)
    runs = [train(config, load_data(), progress=False) for config in configs]
    for index in range(HAND_IN_COUNT - 2):
        run = runs[index % len(runs)]
        content = create_hand_in(assignment, str(index), [run], f"Student {index}", "")
        (directory / f"{index:03}{SUFFIX}").write_bytes(content)
    content = (directory / f"000{SUFFIX}").read_bytes()
    (directory / f"copy{SUFFIX}").write_bytes(content)
    (directory / f"truncated{SUFFIX}").write_bytes(content[: len(content) // 2])


def run_benchmark() -> Results:
    assignment = validate_assignment(FIELDS)
    with tempfile.TemporaryDirectory() as name:
        directory, assignment_path, output_path = (Path(name, n) for n in ("in", "a.toml", "a.csv"))
        directory.mkdir()
        assignment_path.write_bytes(format_assignment(assignment))
        write_hand_ins(assignment, directory)
        size_bytes = max(path.stat().st_size for path in directory.iterdir())
        arguments = ["grade", assignment_path, directory, "--out", output_path]
        start_time = time.perf_counter()
        subprocess.run([sys.executable, "-m", "aeui.cli", *map(str, arguments)], check=True)
        seconds = time.perf_counter() - start_time
        rows = list(csv.DictReader(output_path.read_text("utf-8-sig").splitlines()))
    counts = Counter(row["status"] for row in rows)
    counts["flagged as duplicates"] = sum(bool(row["duplicate_of"]) for row in rows)
    return {
        f"`aelab grade`, {len(rows)} hand-ins, start-up included": f"{seconds:.1f} s",
        "Its rows": ", ".join(f"{count} {status}" for status, count in counts.items()),
        "The largest hand-in": f"{size_bytes / 10**6:.2f} MB",
    }


if __name__ == "__main__":
    print_results(run_benchmark())
