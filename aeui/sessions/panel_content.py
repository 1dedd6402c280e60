"""A panel's output as JSON text, and the update that turns the last one sent into it.

The text is split at each quotation mark. Every key, string and HTML attribute value is then one
token, so an update omits the keys, the styles and each image that has not changed.
"""

from functools import cached_property
from weakref import WeakKeyDictionary

from pydantic_core import to_json

SEPARATOR = '"'
MAX_CACHED_UPDATES = 4  # tabs that share a content skip different numbers of frames


class PanelContent:
    def __init__(self, text: str, is_pending: bool = False) -> None:
        self.text, self.is_pending = text, is_pending
        self._updates: WeakKeyDictionary[PanelContent, bytes] = WeakKeyDictionary()  # by base

    def get_update(self, base: PanelContent | None) -> bytes:
        """Return a JSON member, with a leading comma, or b"" if the texts are equal.

        It is either the whole `text`, or `edits`: [token index, new token, ...].
        """
        if base is None:
            return self._full_update
        if (update := self._updates.get(base)) is None:
            if len(self._updates) >= MAX_CACHED_UPDATES:
                self._updates = WeakKeyDictionary()
            update = self._updates[base] = self._compute_update(base)
        return update

    @cached_property
    def _full_update(self) -> bytes:
        return b',"text":' + to_json(self.text)

    @cached_property
    def _tokens(self) -> list[str]:
        return self.text.split(SEPARATOR)

    def _compute_update(self, base: PanelContent) -> bytes:
        if self.text == base.text:
            return b""
        old_tokens, new_tokens = base._tokens, self._tokens
        if len(old_tokens) != len(new_tokens):
            return self._full_update
        edits: list[int | str] = []
        for index, (old, new) in enumerate(zip(old_tokens, new_tokens, strict=True)):
            if old != new:
                edits += index, new
        return b',"edits":' + to_json(edits)
