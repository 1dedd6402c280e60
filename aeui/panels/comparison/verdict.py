"""The outcome of a comparison, in one sentence."""

from collections.abc import Sequence

from markupsafe import Markup

from aeui.panels.base import PanelContext, PanelOutput, RunView, register_panel
from aeui.panels.comparison.ranking import Ranking, rank_runs
from aeui.panels.comparison.spaces import get_space, is_trained
from aeui.panels.markup import render_tag
from aeui.panels.style import format_quantity

# By measure: the verb, its object, and the name of the value.
PHRASES = {
    "test_error": ("rebuild", "", "error"),
    "knn_accuracy": ("separate", " the classes", "5-NN accuracy"),
    "trustworthiness": ("keep", " neighbours", "trustworthiness"),
}


@register_panel("verdict", "")
def render_verdict(context: PanelContext) -> PanelOutput:
    runs, has_labels = context.runs, context.data.probe_labels is not None
    measures = "test_error", "knn_accuracy" if has_labels else "trustworthiness"
    rankings = {measure: ranking for measure in measures if (ranking := rank_runs(runs, measure))}
    if not rankings:
        sentence = Markup("There is no verdict: fewer than two spaces can be measured")
    elif len(runs) == 2 and all(ranking.indices_within_noise for ranking in rankings.values()):
        details = "; ".join(
            _format_values(measure, ranking.values[0], "and", ranking.values[1])
            for measure, ranking in rankings.items()
        )
        sentence = _render_names(runs, 0, 1) + " are within seed noise" + _render_details(details)
    else:
        sentence = _join_clauses([_render_clause(runs, *item) for item in rankings.items()])
    is_unfinished = any(
        run.snapshot.step == run.latest_step < run.snapshot.plan.steps and not run.failure
        for run in filter(is_trained, runs)
    )
    prefix = "So far, " if is_unfinished and rankings else ""
    return PanelOutput(html=render_tag("p", prefix, sentence, ".", class_="verdict"))


def _render_clause(
    runs: Sequence[RunView], measure: str, ranking: Ranking
) -> tuple[Markup, Markup]:
    """Return the subject and the predicate."""
    verb, verb_object, _ = PHRASES[measure]
    (best, best_value), (second, second_value), *_ = ranking.values.items()
    if second in ranking.best_indices:
        details = _format_values(measure, best_value, "and", second_value)
        predicate = f" tie to {verb}{verb_object} best" + _render_details(details)
        return _render_names(runs, best, second), predicate
    details = _format_values(measure, best_value, "against", second_value)
    details += f" for {runs[second].name}" * (len(runs) > 2)
    qualifier = _describe_advantage(runs[best], runs[second])
    if second in ranking.indices_within_noise:
        qualifier += ", but within seed noise"
    elif ranking.noise:
        details += f", beyond the range of {ranking.noise.seed_count} seeds"
    predicate = f" {verb}s{verb_object} best{qualifier}" + _render_details(details)
    return _render_names(runs, best), predicate


def _join_clauses(clauses: Sequence[tuple[Markup, Markup]]) -> Markup:
    if len({subject for subject, _ in clauses}) == 1:
        return clauses[0][0] + Markup(" and").join(predicate for _, predicate in clauses)
    return Markup(", and ").join(subject + predicate for subject, predicate in clauses)


def _format_values(measure: str, first: float, conjunction: str, second: float) -> str:
    texts = [format_quantity(value, measure == "knn_accuracy") for value in (first, second)]
    return f"{PHRASES[measure][2]} {texts[0]} {conjunction} {texts[1]}"


def _render_names(runs: Sequence[RunView], *indices: int) -> Markup:
    return Markup(" and ").join(render_tag("b", runs[index].name) for index in indices)


def _describe_advantage(best: RunView, second: RunView) -> str:
    """Name what gives `best` an unequal start, so that its lead is not put down to its method."""
    best_size, second_size = get_space(best).size, get_space(second).size
    if best.snapshot.config.conditional and not second.snapshot.config.conditional:
        return " when given the class"
    return f" with {best_size:,} numbers to {second_size:,}" if best_size > second_size else ""


def _render_details(text: str) -> Markup:
    return render_tag("span", f" ({text})")
