"""The live panel that shows a run's progress towards its assignment's goal."""

from functools import partial
from math import isfinite

from markupsafe import Markup

from aeui.assignments.goal import resolve_name_or_nan
from aeui.lessons.expressions import (
    NameResolver,
    evaluate_condition,
    evaluate_expression,
    format_value,
    list_names,
    split_comparison,
    split_conjunction,
)
from aeui.lessons.measures import BASELINE_PREFIX, is_expensive_measure
from aeui.panels.base import PanelContext, PanelOutput, register_panel
from aeui.panels.layout import Layout, PanelSlot
from aeui.panels.markup import render_tag

OPERATOR_SYMBOLS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠", " * ": " × "}


def build_goal_layout(context: PanelContext) -> Layout:
    assignment = context.experiment.link.assignment if context.experiment else None
    return (PanelSlot("goal"),) if assignment and assignment.goal else ()


@register_panel("goal", "", is_volatile=True, applies=lambda snapshot: False)
def render_goal(context: PanelContext) -> PanelOutput:
    assert context.experiment is not None and context.experiment.link.assignment is not None
    goal = context.experiment.link.assignment.goal
    resolver = partial(resolve_name_or_nan, context)
    has_failed = any(run.failure for run in context.runs)
    is_final = all(run.snapshot.step >= run.snapshot.plan.steps for run in context.runs)
    if has_failed or not is_final:
        state, label = "open", "Goal"
    elif evaluate_condition(goal, resolver):
        state, label = "met", "Goal met"
    else:
        state, label = "missed", "Goal not met"
    clauses = (_render_clause(clause, resolver, is_final) for clause in split_conjunction(goal))
    status = render_tag("b", label, role="status")
    return PanelOutput(html=render_tag("div", status, *clauses, class_="goal", data_goal=state))


def _render_clause(clause: str, resolver: NameResolver, is_final: bool) -> Markup:
    names, text = list_names(clause), clause.replace(BASELINE_PREFIX, "baseline's ")
    for operator, symbol in OPERATOR_SYMBOLS.items():
        text = text.replace(operator, symbol)
    parts, is_met = [render_tag("span", text)], False
    if not is_final and any(map(is_expensive_measure, names)):
        parts.append(render_tag("small", "measured at the end"))
    elif operands := split_comparison(clause):
        is_met = evaluate_condition(clause, resolver)
        values = [evaluate_expression(operand, resolver) for operand in operands]
        pairs = zip(operands, values, strict=True)
        variables = [format_value(value) for operand, value in pairs if list_names(operand)]
        parts.append(render_tag("b", " against ".join(variables)))
        if not is_met and (ratio := _compute_ratio(*values)):
            parts.append(render_tag("progress", value=f"{ratio:.2f}", aria_label="Progress"))
    else:
        is_met = evaluate_condition(clause, resolver)
        parts.append(render_tag("b", ", ".join(f"{n} {format_value(resolver(n))}" for n in names)))
    mark = render_tag(
        "i", "✓" if is_met else "○", role="img", aria_label="met" if is_met else "open"
    )
    return render_tag("span", mark, *parts, class_="clause", data_met=is_met)


def _compute_ratio(left: float | str, right: float | str) -> float | None:
    """Return the smaller of two positive numbers as a fraction of the larger."""
    if isinstance(left, str) or isinstance(right, str) or not isfinite(left + right):
        return None
    return min(left, right) / max(left, right) if min(left, right) > 0 else None
