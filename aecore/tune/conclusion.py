"""The sentence that a search ends in.

Its first figure is the final run's, on the test split. Every comparison is on the validation split.
"""

from aecore.data.text import format_count
from aecore.tune.choice import Choice
from aecore.tune.goals import GoalName
from aecore.tune.search import Values


def describe_choice(
    goal: GoalName, choice: Choice, measure: float, starting_values: Values, is_synthetic: bool
) -> str:
    """`is_synthetic` says that the anomalies of `measure` are splices, not held-out classes."""
    share, size = format_share(measure), choice.best.code_size
    if goal == "compress":
        result = f"{format_count(size, 'number')} keep{'s' * (size == 1)} {share} of the variation"
        return f"{result}{_compare_code_sizes(choice)}."
    anomalies = "Synthetic anomalies" if is_synthetic else "The held-out classes"
    result = {
        "separate": f"The codes separate the classes with {share} accuracy",
        "generate": f"The samples score {share} for realism and coverage",
        "detect": f"{anomalies} are detected with an AUC of {share}",
    }[goal]
    return f"{result}{_compare_settings(choice, starting_values)}."


def format_share(share: float) -> str:
    """A share that is close to 100% gets a decimal, so that it is not rounded to that."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def _compare_code_sizes(choice: Choice) -> str:
    best, larger, noise, _ = choice
    if larger is None:
        return f", and no larger code was trained to the end{_describe_noise(noise)}"
    gain = larger.measure - best.measure
    if noise is not None and gain < noise:
        return f", and more gain less than seeds differ ({_format_points(noise)})"
    difference = f"{_format_points(gain)} more" if gain > 0 else "no more"
    if gain > 0 and larger.score < best.score:
        difference += ", too little for their size"
    return f", and {larger.code_size:,} keep {difference}{_describe_noise(noise)}"


def _compare_settings(choice: Choice, starting_values: Values) -> str:
    best, reference, noise, _ = choice
    if reference is None:
        return f", and no other settings were trained to the end{_describe_noise(noise)}"
    name = "starting" if reference.values == starting_values else "next best"
    gain = best.measure - reference.measure
    if noise is not None and gain <= noise:
        return f", and the {name} settings are within seed noise ({_format_points(noise)})"
    difference = f"{_format_points(gain)} worse" if gain > 0 else "as well"
    return f", and the {name} settings do {difference}{_describe_noise(noise)}"


def _describe_noise(noise: float | None) -> str:
    if noise is None:
        return "; the budget was too short to measure seed noise"
    return f"; seeds differ by {_format_points(noise)}"


def _format_points(difference: float) -> str:
    points = 100 * difference
    if 0 < points < 0.01:
        return "under 0.01 points"
    text = f"{points:.0f}" if points >= 10 else f"{points:.2g}"
    return f"{text} point{'s' * (text != '1')}"
