from bs4 import BeautifulSoup

from aeui.publish.formulas import render_formula
from tests.support.lessons import LESSONS


def test_every_bundled_formula_is_converted_without_an_unknown_command():
    for latex in (formula for lesson in LESSONS.values() for formula in lesson.formulas):
        markup = render_formula(latex)
        assert markup.startswith("<math") and "\\" not in markup, latex


def test_text_in_a_formula_stays_text():
    for latex in (r"\text{<b>bold</b>}", r"\frac{<b>bold</b>"):
        document = BeautifulSoup(render_formula(latex), "html.parser")
        assert "<b>" in document.text and not document.find("b")
