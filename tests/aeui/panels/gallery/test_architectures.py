from xml.etree import ElementTree

from aecore import Config
from aeui.panels.gallery.architectures import draw_architecture
from aeui.panels.style import CODE_COLOUR, DECODER_COLOUR, ENCODER_COLOUR


def list_layers(config):
    """Return the (label, colour) of each layer in the SVG."""
    svg = ElementTree.fromstring(draw_architecture(config, 400, 3))
    labels, groups = svg.findall("{*}text"), svg.findall("{*}g")
    return [(int(text.text), group.get("fill")) for text, group in zip(labels, groups, strict=True)]


def test_layers_follow_the_config_in_the_colours_of_their_parts():
    encoder = [(400, ENCODER_COLOUR), (32, ENCODER_COLOUR), (5, CODE_COLOUR)]
    config = Config.preset("deep", hidden=(32,), latent=5)
    assert list_layers(config) == [*encoder, (32, DECODER_COLOUR), (400, DECODER_COLOUR)]
    assert list_layers(config.replace_settings(classifier=True)) == [*encoder, (3, DECODER_COLOUR)]
