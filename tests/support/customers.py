"""A generated customer table, whose plan and region follow from its numbers."""

import numpy as np

COLUMNS = ("customer_id", "seats", "monthly_fee", "plan", "storage_gb", "region", "latency_ms")
PLANS, REGIONS = ("basic", "team", "business"), ("EU", "US", "Asia")


def generate_customers(row_count=600, seed=0):
    """Return one dictionary for each customer, by the names in COLUMNS."""
    generator = np.random.default_rng(seed)
    plans = generator.choice(3, row_count, p=[0.5, 0.3, 0.2])
    regions = generator.integers(0, 3, row_count)
    seats = np.array([5, 25, 60])[plans] * generator.lognormal(0, 0.15, row_count)
    columns = (
        [f"C-{seed}{index:05d}" for index in range(row_count)],
        seats.round().astype(int).tolist(),
        (12 * seats + generator.normal(0, 8, row_count)).round(2).tolist(),
        [PLANS[plan] for plan in plans],
        (20 * seats * generator.lognormal(0, 0.1, row_count)).round(1).tolist(),
        [REGIONS[region] for region in regions],
        (np.array([30, 110, 220])[regions] + generator.normal(0, 6, row_count)).round(1).tolist(),
    )
    return [dict(zip(COLUMNS, row, strict=True)) for row in zip(*columns, strict=True)]


def format_csv(rows):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
