"""The switch between the views of Explore."""

from aeui.panels.base import PanelContext, PanelOutput, is_autoencoder, register_panel
from aeui.panels.markup import render_input_button, render_tag

VIEW_HELP = {
    "map": "Every example, at its code.",
    "anomalies": "Every example, ranked by how unusual it is.",
}


@register_panel("explore-views", "", applies=is_autoencoder, input_names=("view",))
def render_view_switch(context: PanelContext) -> PanelOutput:
    buttons = (
        render_input_button(view.title(), "view", view, view == context.inputs.view, title=help)
        for view, help in VIEW_HELP.items()
    )
    group = render_tag("div", *buttons, class_="segmented", role="group", aria_label="View")
    return PanelOutput(html=group)
