"""Run every benchmark, or those named: python -m benchmarks [browser frames ...]"""

import subprocess
import sys

BENCHMARK_NAMES = [
    "peers",
    "frames",
    "bandwidth",
    "browser",
    "lessons",
    "sweep",
    "scrub",
    "tune",
    "wide",
    "loading",
    "explore",
    "classroom",
    "voting",
    "published",
    "anomalies",
    "grading",
    "publishing",
]

failed_names = []
for name in sys.argv[1:] or BENCHMARK_NAMES:
    print(f"\n## {name}\n", flush=True)
    # One process each, so that none inherits another's threads, caches or imported modules.
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed_names.append(name)
sys.exit(f"Failed: {', '.join(failed_names)}" if failed_names else 0)
