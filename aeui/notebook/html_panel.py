"""A panel of images, tables or text, as HTML that needs no script, file or network."""

from dataclasses import dataclass

from markupsafe import Markup

from aeui.panels.base import Panel, PanelOutput
from aeui.panels.markup import render_tag
from aeui.static_files import STATIC_DIRECTORY

# The page's controls would do nothing here, and some panels take their height from its layout.
NOTEBOOK_CSS = """
.board.notebook { color-scheme: light; max-width: 860px; }
.board.notebook :is(.controls, .sliders, .picture-controls, select, input, canvas) { display: none; }
.board.notebook button:not([data-set-input][aria-pressed]) { display: none; } /* it shows no example */
.board.notebook button { pointer-events: none; }
.board.notebook h2 { margin: 0 0 4px; font: inherit; font-weight: 650; }
.board.notebook p { margin: 2px 0 0; }
.board.notebook :is(img, figure) { margin-block: 0; background: none; }
.board.notebook table { table-layout: auto; color: inherit; }
.board.notebook tr { background: none !important; } /* Jupyter stripes rows in its own theme */
.board.notebook .body:has(> .layers, > .picture) { height: 340px; }
.board.notebook .anomalies { display: block; }
.board.notebook .body:has(> .anomaly-histogram) { height: 240px; }
.board.notebook .anomaly-histogram input { display: block; background: none; pointer-events: none; }
.board.notebook .picture { display: flex; height: 100%; }
.board.notebook .picture svg { width: 100%; }
"""  # noqa: E501


@dataclass(frozen=True, repr=False)
class HtmlPanel:
    panel: Panel
    output: PanelOutput

    def to_html(self) -> str:
        """Return a fragment with its own style sheet and images."""
        style_sheets = (path.read_text("utf-8") for path in sorted(STATIC_DIRECTORY.glob("*.css")))
        section = render_tag(
            "section",
            render_tag("header", render_tag("h2", self.panel.title)) if self.panel.title else "",
            render_tag("div", self.output.html, class_="body"),
            render_tag("p", self.output.note, class_="note"),
            class_="card",
            data_panel=self.panel.name,
        )
        if self.panel.name.startswith("anomaly-"):  # their styles are scoped to their page's group
            section = render_tag("div", section, class_="anomalies")
        style = render_tag("style", Markup("".join(style_sheets) + NOTEBOOK_CSS))
        # The last two classes stop Jupyter from typesetting a name such as "$a$" as mathematics.
        classes = "board notebook tex2jax_ignore mathjax_ignore"
        return str(render_tag("div", style, section, class_=classes))

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return f"<HtmlPanel {self.panel.name!r}: display it in a notebook, or call to_html()>"
