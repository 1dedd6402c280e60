"""The loss as a formula, with each term's weight and value."""

from markupsafe import Markup

from aecore.training.objective import describe_loss_term
from aeui.panels.base import PanelContext, PanelOutput, register_panel
from aeui.panels.markup import render_tag
from aeui.panels.style import format_number, get_term_colour
from aeui.panels.training.terms import get_current_values


def _render_term(term: str, text: str) -> Markup:
    return render_tag("span", text, class_="term", style=f"--colour:{get_term_colour(term)}")


@register_panel("formula", "")
def render_formula(context: PanelContext) -> PanelOutput:
    snapshot = context.snapshot
    values, weights = get_current_values(snapshot), snapshot.term_weights
    if is_flow_stage := snapshot.stage.task == "flow":  # the other terms have no gradient
        weights = {"flow": weights["flow"]}
    symbolic_terms, numeric_terms, has_weights = [], [], False
    for term, weight in weights.items():
        description = describe_loss_term(snapshot.network, snapshot.stage, term)
        symbol, symbolic, numeric = description.weight_symbol, "", ""
        if description.weight_setting:
            symbolic, numeric = f"{symbol} · ", f"{format_number(weight, zero_tolerance=0)} × "
        elif symbol:
            symbolic, numeric = f"{symbol} ", f"{symbol} × "
        has_weights |= bool(symbol)
        symbolic_terms.append(_render_term(term, symbolic + description.label))
        numeric_terms.append(_render_term(term, numeric + format_number(values[term])))
    plus = Markup(" + ")
    sides = [render_tag("i", "L"), plus.join(symbolic_terms), plus.join(numeric_terms)]
    if has_weights:
        total = sum(weight * values[term] for term, weight in weights.items())
        sides.append(render_tag("b", format_number(total)))
    equation = render_tag("span", Markup(" = ").join(sides))
    unit = f"Per test example{', summed over features' * ('reconstruction' in weights)}."
    unit += " The autoencoder is frozen: only the flow learns." * is_flow_stage
    formula = render_tag("p", equation, render_tag("small", unit), class_="formula")
    return PanelOutput(html=formula)
