"""The output format of all benchmarks."""

type Results = dict[str, str]  # formatted values, by row label


def print_results(results: Results) -> None:
    """Print rows of a Markdown table, the format that docs/performance.md uses."""
    for label, value in results.items():
        print(f"| {label} | {value} |", flush=True)
