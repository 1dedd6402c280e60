"""A search as HTML: its trials as a chart, the chosen values, and which settings mattered."""

from collections import Counter
from math import log2

from markupsafe import Markup

from aecore.config.settings import SETTINGS
from aecore.data.text import format_count
from aecore.tune.goals import GOALS
from aecore.tune.trials import Trial, Tuning
from aeui.panels.markup import render_tag

STATUS_LABELS = {"done": "trained to the end", "pruned": "stopped early", "stopped": "out of time"}
EMPTY_CHART_TEXT = "Each trial becomes a point here. Poor ones are stopped early."
MAX_TICK_COUNT = 8


def render_tuning_report(tuning: Tuning) -> Markup:
    cards = (_render_trials(tuning), _render_settings(tuning))
    return render_tag("div", *cards, class_="tune-report")


def _render_trials(tuning: Tuning) -> Markup:
    title = f"{GOALS[tuning.search.goal].measure_label}, on the validation split"
    trials = [trial for trial in tuning.trials if trial.measure is not None]
    counts = Counter(trial.status for trial in tuning.trials if trial.status != "running")
    legend = [
        render_tag(
            "span", render_tag("i", class_=status), f"{n} {STATUS_LABELS.get(status, status)}"
        )
        for status, n in counts.most_common()
    ]
    if tuning.conclusion:
        legend.append(render_tag("span", render_tag("i", class_="chosen"), "chosen"))
    chart = render_tag("div", EMPTY_CHART_TEXT, class_="tune-plot empty")
    if trials:
        chart = _render_chart(tuning, trials, title)
    return render_tag(
        "section", render_tag("b", title), chart, render_tag("p", *legend, class_="tune-legend")
    )


def _render_chart(tuning: Tuning, trials: list[Trial], title: str) -> Markup:
    """The x axis is the code size, on a logarithmic scale, if that is traded off."""
    is_by_size = tuning.search.goal == "compress" and len({t.code_size for t in trials}) > 1
    xs = [(trial.code_size or 1) if is_by_size else trial.number for trial in trials]
    scale = log2 if is_by_size else float
    ys = [max(trial.measure or 0, 0) for trial in trials]
    left, right, bottom, top = scale(min(xs)), scale(max(xs)), min(ys), max(ys)

    def get_x_style(x: int) -> str:
        return f"left:{_get_percentage(scale(x), left, right):.1f}%;"

    def get_y_style(y: float) -> str:
        return f"bottom:{_get_percentage(y, bottom, top):.1f}%;"

    y_ticks = {f"{y:.{top - bottom < 0.1:d}%}": y for y in (bottom, (bottom + top) / 2, top)}
    marks = [render_tag("u", text, style=get_y_style(y)) for text, y in y_ticks.items()]
    previous = float("-inf")
    for x in sorted(set(xs)):
        if scale(x) - previous >= (right - left) / MAX_TICK_COUNT:
            marks.append(render_tag("s", x, style=get_x_style(x)))
            previous = scale(x)
    chosen_values = tuning.conclusion.values if tuning.conclusion else None
    for trial, x, y in zip(trials, xs, ys, strict=True):
        is_chosen = trial.values == chosen_values and trial.status == "done"
        style, kind = get_x_style(x) + get_y_style(y), "chosen" if is_chosen else trial.status
        marks.append(render_tag("i", class_=kind, style=style, title=_describe_trial(trial)))
    marks.append(render_tag("em", "code size" if is_by_size else "trial"))
    label = f"{title}: {format_count(len(trials), 'trial')}, of which the highest has {top:.0%}"
    return render_tag("div", *marks, class_="tune-plot", role="img", aria_label=label)


def _get_percentage(value: float, low: float, high: float) -> float:
    return 4 + 92 * (value - low) / (high - low) if high > low else 50


def _describe_trial(trial: Trial) -> str:
    lines = [f"Trial {trial.number}, seed {trial.seed}: {trial.measure:.1%}"]
    return "\n".join(lines + [f"{SETTINGS[name].label}: {v}" for name, v in trial.values.items()])


def _render_settings(tuning: Tuning) -> Markup:
    """A row for each varied setting: its range while searching, then its value and importance."""
    conclusion, vary = tuning.conclusion, tuning.search.vary
    importances = conclusion.importances if conclusion else {}
    rows = []
    for name in importances or vary:
        candidates = ", ".join(vary[name])
        cells = [render_tag("span", candidates, class_="tune-candidates")]
        if conclusion:
            cells = [render_tag("b", conclusion.values[name], title=f"Chosen from {candidates}")]
        if importances:
            bar = render_tag("span", class_="tune-bar", style=f"--share:{importances[name]:.3f}")
            cells.append(render_tag("span", bar, f"{importances[name]:.0%}", class_="tune-share"))
        header = render_tag("th", SETTINGS[name].label, scope="row")
        rows.append(render_tag("tr", header, *(render_tag("td", cell) for cell in cells)))
    title, note = "Settings to search", ""
    if importances:
        title = "The choice, and which settings mattered"
        note = "Each setting's share in how the trials ranked, over the values that were tried."
    elif conclusion:
        title, note = "The choice", "There were too few trials to tell which settings mattered."
    return render_tag(
        "section", render_tag("b", title), render_tag("table", *rows), render_tag("p", note)
    )
