"""How closely the code's directions match the planted features, against PCA's."""

from torch import Tensor

from aecore.analysis.dictionary import (
    RECOVERY_COSINE,
    can_measure_recovery,
    measure_pca_recovery,
    measure_recovery,
)
from aeui.panels.base import PanelContext, PanelOutput, Trace, register_panel
from aeui.panels.style import (
    REFERENCE_COLOUR,
    RUN_COLOURS,
    RUN_DASHES,
    create_axis,
    create_figure,
    create_line_trace,
    encode_array,
)


@register_panel("recovery", "Planted features found", applies=can_measure_recovery)
def render_recovery(context: PanelContext) -> PanelOutput:
    traces, counts = [], []
    for index, run in enumerate(context.runs):
        if can_measure_recovery(run.snapshot):
            name = context.run_names[index] if len(context.runs) > 1 else "this run"
            cosines = measure_recovery(run.snapshot)
            traces.append(_create_curve(name, cosines, RUN_COLOURS[index], RUN_DASHES[index]))
            counts.append(f"{name} {int((cosines > RECOVERY_COSINE).sum())}")
    pca_cosines = measure_pca_recovery(context.data)
    traces.append(_create_curve("PCA", pca_cosines, REFERENCE_COLOUR, "dot"))
    counts.append(f"PCA {int((pca_cosines > RECOVERY_COSINE).sum())}")
    band = {
        "type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": RECOVERY_COSINE, "y1": 1,
        "fillcolor": RUN_COLOURS[2], "opacity": 0.16, "line": {"width": 0}, "layer": "below",
    }  # fmt: skip
    x_axis = create_axis("planted features, best matched first", range=[1, len(pca_cosines)])
    y_axis = create_axis("best cosine", range=[0.2, 1.03])
    note = f"Found, of {len(pca_cosines)}, with a cosine above {RECOVERY_COSINE}: "
    return PanelOutput(
        f"{note}{'; '.join(counts)}.", create_figure(traces, x_axis, y_axis, shapes=[band])
    )


def _create_curve(name: str, cosines: Tensor, colour: str, dash: str) -> Trace:
    ranks = list(range(1, len(cosines) + 1))
    values = encode_array(cosines.sort(descending=True).values)
    return create_line_trace(name, ranks, values, colour, dash)
