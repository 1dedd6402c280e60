"""What Compare and Sweep show before there is a run. Nothing here has been trained."""

from base64 import b64encode
from functools import cache

from markupsafe import Markup

from aecore.config.settings import SETTINGS, Config
from aecore.data import Dataset, load_data
from aecore.models.layers import get_code_size
from aecore.run import Run
from aecore.sweep.grid import Cell, Sweep
from aecore.training.snapshot import Snapshot, create_pca_snapshot
from aeui.panels.base import EMPTY_MARKUP
from aeui.panels.gallery.architectures import draw_architecture
from aeui.panels.markup import render_image, render_tag
from aeui.panels.pictures import convert_to_images, rasterise_scatter, tile_images

EXAMPLE_PRESETS = ("deep", "variational")
MAP_SIZE = 320  # pixels
MAX_PREVIEW_CELLS = 12


@cache
def render_comparison_preview() -> Markup:
    """Show the example presets at their random weights, beside PCA."""
    data = load_data()
    snapshots = {
        f"{preset}, untrained": Run(Config.preset(preset), data).snapshot
        for preset in EXAMPLE_PRESETS
    }
    snapshots["PCA, which needs no training"] = create_pca_snapshot(data, 2)
    return _render_cards(*(_render_map_card(*item) for item in snapshots.items()))


def _render_map_card(title: str, snapshot: Snapshot) -> Markup:
    scatter = rasterise_scatter(snapshot.codes, snapshot.data.probe_labels, MAP_SIZE)
    return render_tag(
        "li",
        render_tag("b", title),
        _render_architecture(snapshot.config, snapshot.data),
        render_image(scatter, "The test digits' codes, coloured by class", class_="map"),
    )


def render_sweep_preview(sweep: Sweep, data: Dataset) -> Markup:
    """Show the network of each combination in `sweep`."""
    cells = sweep.cells()[:: sweep.seeds]
    cards = [_render_cell_card(cell, data) for cell in cells[:MAX_PREVIEW_CELLS]]
    if omitted_count := len(cells[MAX_PREVIEW_CELLS:]):
        cards.append(render_tag("li", render_tag("b", f"and {omitted_count} more")))
    return _render_cards(*cards)


def _render_cell_card(cell: Cell, data: Dataset) -> Markup:
    title = ", ".join(f"{SETTINGS[name].label} {value}" for name, value in cell.values.items())
    content = render_tag("small", "These settings are invalid.")
    if config := cell.config:
        content = _render_architecture(config, data) + _render_pca_outputs(
            get_code_size(config, data.schema), data
        )
    return render_tag("li", render_tag("b", title), content)


def _render_pca_outputs(size: int, data: Dataset) -> Markup:
    if data.schema.kind != "images" or not data.pca.supports_size(size):
        return EMPTY_MARKUP
    outputs = data.pca.decode(data.pca.encode(data.probe[data.showcase[:9]], size))
    image = tile_images(convert_to_images(outputs, data.schema), 3)
    caption = "To beat: PCA's reconstructions at this code size"
    return render_image(image, "Test examples", class_="map") + render_tag("small", caption)


def _render_architecture(config: Config, data: Dataset) -> Markup:
    """Return an image, because `st.html` removes inline SVG."""
    svg = draw_architecture(config, data.schema.features, len(data.schema.classes))
    source = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    return render_tag("img", src=source, alt=f"A network with a code of size {config.latent}")


def _render_cards(*cards: Markup) -> Markup:
    return render_tag("ul", *cards, class_="preview-cards")
