"""Pictures of distributions: surprise, a hidden cause, a VAE's sample, its loss, and holes."""

from collections.abc import Iterator
from math import log2

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis import inference
from aecore.analysis.information import normalise_weights
from aecore.randomness import create_generator
from aeui.lessons.pictures.base import PictureInput, encode_example, register_picture
from aeui.lessons.pictures.svg import (
    draw_arrow,
    draw_box,
    draw_curve,
    draw_dot,
    draw_dots,
    draw_image,
    draw_line,
    draw_text,
    draw_trapezoid,
    draw_unknown,
    group_annotation,
)
from aeui.panels.base import PanelContext
from aeui.panels.information.sliders import (
    DEFAULT_WEIGHTS,
    OUTCOMES,
    get_slider_value,
    render_sliders,
)
from aeui.panels.markup import render_tag
from aeui.panels.style import (
    CODE_COLOUR,
    DECODER_COLOUR,
    ENCODER_COLOUR,
    KL_COLOUR,
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    format_quantity,
    get_class_colour,
)

RUNLESS_PICTURE_NAMES = ("picture-surprise", "picture-inference")
EARLIER_SAMPLE_COUNT = 30


def _compute_bell_curve(z: Tensor, mean: float = 0, deviation: float = 1) -> Tensor:
    """Return a Gaussian's density, in units of the standard Gaussian's peak."""
    return (-0.5 * ((z - mean) / deviation) ** 2).exp() / deviation


@register_picture(
    "picture-surprise",
    "Two distributions over five outcomes. The lower an outcome's chance, the more bits it has.",
)
def draw_surprise(picture: PictureInput) -> Iterator[Markup]:
    rows = [("P", "the truth", RECONSTRUCTION_COLOUR, 220), ("Q", "a belief", KL_COLOUR, 450)]
    for name, meaning, colour, baseline in rows:
        yield draw_text(80, baseline - 50, name, 54, is_bold=True)
        yield draw_text(80, baseline - 14, meaning)
        yield draw_text(80, baseline + 34, "surprise")
        probabilities = normalise_weights(list(DEFAULT_WEIGHTS[name]))
        for index, probability in enumerate(probabilities.tolist()):
            x, height = 230 + 124 * index, 400 * probability
            yield draw_box(x, baseline - height / 2, 100, height, colour)
            yield draw_text(x, baseline - height - 10, f"{OUTCOMES[index]}: {probability:.1%}")
            yield draw_text(x, baseline + 34, f"{-log2(probability):.1f} bits", is_bold=True)


@register_picture(
    "picture-inference",
    "A hidden z from a Gaussian passes through a curve, with noise, to the observed x.",
)
def draw_hidden_cause(picture: PictureInput) -> Iterator[Markup]:
    z = torch.linspace(-3, 3, 61)
    columns, rows = 440 + 110 * z, 190 - 52 * 2 * z.tanh()
    observed_row, band_height = 190 - 52 * inference.OBSERVED_X, 2 * 52 * inference.NOISE_DEVIATION
    band = draw_curve(
        torch.cat([columns, columns.flip(0)]),
        torch.cat([rows - band_height / 2, rows.flip(0) + band_height / 2]),
        DECODER_COLOUR, width=0, fill_opacity=0.2,
    )  # fmt: skip
    yield band + draw_curve(columns, rows, DECODER_COLOUR, width=6)
    yield draw_text(520, 250, "z causes x, with noise", anchor="start")
    yield draw_arrow((110, 350), (110, 20)) + draw_text(84, 40, "x", 28, is_bold=True)
    yield draw_line([(110, observed_row), (770, observed_row)], CODE_COLOUR, is_dashed=True)
    yield draw_dot(110, observed_row, 11, CODE_COLOUR)
    yield draw_text(132, observed_row - 16, f"we saw x = {inference.OBSERVED_X}", 26, "start", True)
    prior = 470 - 110 * _compute_bell_curve(z)
    yield draw_curve(columns, prior, REFERENCE_COLOUR, fill_opacity=0.25)
    yield draw_text(440, 450, "the prior p(z)")
    yield draw_arrow((110, 470), (790, 470)) + draw_text(774, 504, "z", 28, is_bold=True)
    yield draw_unknown(690, 400, 70, CODE_COLOUR)
    yield draw_text(690, 350, "which z was it?", 26, is_bold=True)


def _render_gaussian_controls(context: PanelContext) -> Markup:
    button = render_tag(
        "button", "Draw a sample", data_command="redraw_sample", title="Draw a new random ε."
    )
    sliders = render_sliders(context, "code_mean", "code_deviation")
    return render_tag("div", sliders, button, class_="picture-controls")


@register_picture(
    "picture-gaussian",
    "The encoder turns an input into a Gaussian. A sample from it goes to the decoder.",
    _render_gaussian_controls,
    input_names=("control_values", "sample_index"),
)
def draw_gaussian_sample(picture: PictureInput) -> Iterator[Markup]:
    context, last_index = PanelContext(inputs=picture.inputs), max(picture.inputs.sample_index, 0)
    mean, deviation = (get_slider_value(context, f"code_{name}") for name in ("mean", "deviation"))
    indices = range(max(last_index - EARLIER_SAMPLE_COUNT, 0), last_index + 1)
    draws = [torch.randn((), generator=create_generator(index, "sketch")) for index in indices]
    # Rounded, so that the printed equation holds exactly as far as it is printed.
    noise = torch.stack(draws).round(decimals=1)
    samples = mean + deviation * noise
    sample_columns, z = (400 + 110 * samples).clamp(10, 790), torch.linspace(-3.5, 3.5, 141)
    yield draw_image(62, 70, 120, encode_example(picture.data, 4))
    yield draw_trapezoid(134, 264, 70, 120, 60, ENCODER_COLOUR) + draw_text(197, 78, "encoder")
    yield draw_text(312, 79, "μ, σ", 28, is_bold=True) + draw_arrow((356, 70), (466, 70))
    yield draw_text(408, 54, "sample") + draw_text(496, 79, "z", 28, is_bold=True)
    yield draw_trapezoid(530, 664, 70, 60, 120, DECODER_COLOUR) + draw_text(600, 78, "decoder")
    yield draw_unknown(737, 70, 120, DECODER_COLOUR)
    columns, peak_height = 400 + 110 * z, 80
    prior = 420 - peak_height * _compute_bell_curve(z)
    yield draw_curve(columns, prior, REFERENCE_COLOUR, is_dashed=True)
    posterior = 420 - peak_height * _compute_bell_curve(z, mean, deviation)
    yield draw_curve(columns, posterior, CODE_COLOUR, width=5, fill_opacity=0.22)
    yield draw_line([(15, 420), (785, 420)], width=2)
    for tick in range(-3, 4):
        yield draw_text(400 + 110 * tick, 456, format_quantity(tick), 20)
    legend = [(190, CODE_COLOUR, False, "q(z|x)"), (224, REFERENCE_COLOUR, True, "the prior")]
    for y, colour, is_dashed, label in legend:
        line = draw_line([(15, y - 8), (55, y - 8)], colour, 4, is_dashed)
        yield group_annotation(line, draw_text(66, y, label, anchor="start"))
    points = torch.stack([sample_columns, torch.full_like(sample_columns, 420)], 1)
    yield draw_dots(points[:-1], 6, DECODER_COLOUR, 0.45)
    yield draw_dot(sample_columns[-1].item(), 420, 13, DECODER_COLOUR)
    mu, sigma, epsilon, sample = (
        format_quantity(round(float(value), 2))
        for value in (mean, deviation, noise[-1], samples[-1])
    )
    epsilon = f"({epsilon})" if noise[-1] < 0 else epsilon
    equation = f"the sample: z = μ + σε = {mu} + {sigma} × {epsilon} = {sample}"
    yield draw_text(400, 502, equation, 28, is_bold=True)


@register_picture(
    "picture-beta", "The loss has two terms: reconstruction, and β times the KL from the prior."
)
def draw_weighted_terms(picture: PictureInput) -> Iterator[Markup]:
    yield draw_box(160, 210, 316, 330, RECONSTRUCTION_COLOUR, 0.1)
    yield draw_text(160, 92, "reconstruction", 30, is_bold=True)
    yield draw_image(86, 210, 130, encode_example(picture.data, 4))
    yield draw_unknown(234, 210, 130, DECODER_COLOUR)
    yield draw_text(160, 340, "output against input")
    yield draw_text(400, 226, "+ β ×", 50, is_bold=True)
    yield draw_box(640, 210, 316, 330, KL_COLOUR, 0.1)
    yield draw_text(640, 92, "KL", 30, is_bold=True)
    z = torch.linspace(-3, 3, 81)
    prior, posterior = _compute_bell_curve(z), _compute_bell_curve(z, 1, 0.45)
    yield draw_curve(640 + 46 * z, 280 - 70 * prior, REFERENCE_COLOUR, is_dashed=True)
    yield draw_curve(640 + 46 * z, 280 - 70 * posterior, KL_COLOUR, width=5, fill_opacity=0.22)
    yield draw_text(640, 340, "q(z|x) against the prior")
    for y, label, config in zip((440, 484), ("yours", "baseline"), picture.configs, strict=False):
        yield draw_text(400, y, f"{label}: β = {config.beta:g}", 30, is_bold=True)


@register_picture(
    "picture-holes",
    "A sketch of clusters of codes. One random draw lands on a cluster, and one between them.",
)
def draw_latent_holes(picture: PictureInput) -> Iterator[Markup]:
    generator = create_generator(0, "sketch")
    centres = {3: (340, 130), 0: (120, 170), 1: (130, 380), 7: (330, 430)}
    for class_index, centre in centres.items():
        points = torch.tensor(centre) + 30 * torch.randn(90, 2, generator=generator).clamp(-2, 2)
        yield draw_dots(points, 4.5, get_class_colour(class_index), 0.7)
    yield draw_text(230, 34, "a sketch of training codes", 26, is_bold=True)
    for x, y, label in [(350, 130, "a draw among codes"), (250, 290, "a draw in a hole")]:
        yield draw_arrow((x, y), (640, y)) + draw_text(530, y - 14, label)
        yield draw_dot(x, y, 15, "#fff") + draw_dot(x, y, 11, CODE_COLOUR)
        yield draw_text(530, y + 30, "decoded")
    yield draw_image(724, 130, 140, encode_example(picture.data, 3))
    yield draw_unknown(724, 290, 140, DECODER_COLOUR)
