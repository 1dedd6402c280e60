"""LaTeX as MathML, which browsers render without a script or a font of ours."""

import re
from html import unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from aeui.panels.markup import render_tag

UNSAFE_ATTRIBUTES = ("href", "style", "class")  # from \href, \style and \class
FONT_COMMAND_PATTERN = re.compile(r"(\\math[a-z]+)\s+([A-Za-z0-9])")
# The library emits these as identifiers, or does not know them.
REPLACED_COMMANDS = {r"\sim": "∼", r"\arg": r"\operatorname{arg}"}


def render_formula(latex: str) -> Markup:
    """A formula that cannot be parsed is shown as its source, as in the app."""
    # Without braces the library sets `mathvariant`, which Chrome ignores.
    source = FONT_COMMAND_PATTERN.sub(r"\1{\2}", latex)
    source = re.sub(r"\\[A-Za-z]+", lambda match: REPLACED_COMMANDS.get(match[0], match[0]), source)
    try:
        return _render_element(convert_to_element(source, display="block"))
    except Exception:  # the library's errors have no common base class
        return render_tag("code", latex)


def _render_element(element: Element) -> Markup:
    """The library's own serialiser unescapes its output, so text could become markup."""
    attributes = {k: unescape(v) for k, v in element.items() if k not in UNSAFE_ATTRIBUTES}
    tag, text = element.tag, unescape(element.text or "")
    if text == "‖":  # a norm's bars
        tag, attributes = "mo", {"stretchy": "false", "lspace": "0", "rspace": "0"} | attributes
    elif tag == "mi" and (text == "∼" or (len(text) > 1 and text.isalpha())):  # such as log
        tag, attributes = "mo", {"lspace": "0.17em", "rspace": "0.17em"}
    return render_tag(tag, text, *map(_render_element, element), **attributes)
