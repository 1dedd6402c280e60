import json
from itertools import batched

from hypothesis import given, settings
from hypothesis import strategies as st

from aeui.sessions.panel_content import PanelContent

TEXTS = st.text('"\\aé', max_size=8)


@settings(derandomize=True, database=None, deadline=None)
@given(TEXTS, TEXTS)
def test_an_update_turns_the_old_text_into_the_new(old, new):
    update = json.loads(b'{"step":0%s}' % PanelContent(new).get_update(PanelContent(old)))
    tokens = update.get("text", old).split('"')
    for index, token in batched(update.get("edits", ()), 2, strict=True):
        tokens[index] = token
    assert '"'.join(tokens) == new


def test_an_unchanged_image_is_not_sent_again():
    old, new = (json.dumps({"html": f'<img src="same"><img src="{name}">'}) for name in "ab")
    assert b"same" not in PanelContent(new).get_update(PanelContent(old))
    assert PanelContent(old).get_update(PanelContent(old)) == b""
