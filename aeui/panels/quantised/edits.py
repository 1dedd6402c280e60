"""The selected example's tokens, with the user's edits.

`Inputs.token_edits` is the example's checksum, then a `position:code` pair for each edit, such as
"9f03c2aa 0:17 5:3". Edits of another example, and pairs that are out of range, are ignored.
"""

import re
from typing import NamedTuple
from zlib import crc32

from torch import Tensor

from aecore.models.quantisation import find_tokens, split_tokens
from aeui.panels.base import PanelContext
from aeui.panels.flow.forward_pass import ENCODER_INPUT_NAMES, EncoderPass, encode_selection
from aeui.panels.quantised.codes import get_codebook

TOKEN_INPUT_NAMES = (*ENCODER_INPUT_NAMES, "selected_token", "token_edits")
MAX_EDIT_COUNT = 150  # the latest are kept, so that the text fits Inputs.token_edits


class EditedExample(NamedTuple):
    encoded: EncoderPass
    vectors: Tensor  # [tokens, token size], before quantisation
    original_tokens: list[int]
    checksum: str
    edits: dict[int, int]  # the code by position, where it differs from the original
    selected_position: int

    @property
    def tokens(self) -> list[int]:
        return [self.edits.get(index, code) for index, code in enumerate(self.original_tokens)]

    def format_edit(self, code: int) -> str:
        """Return the value of `Inputs.token_edits` that also sets the selected token to `code`."""
        pairs = [pair for pair in self.edits.items() if pair[0] != self.selected_position]
        pairs = [*pairs, (self.selected_position, code)][-MAX_EDIT_COUNT:]
        return " ".join([self.checksum, *(f"{position}:{code}" for position, code in pairs)])


def get_edited_example(context: PanelContext) -> EditedExample:
    snapshot, encoded = context.snapshot, encode_selection(context)
    z, codebook = encoded.activations[-1], get_codebook(snapshot)
    vectors, original_tokens = (
        split_tokens(z, codebook.shape[1]),
        find_tokens(z, codebook)[0].tolist(),
    )
    checksum = f"{crc32(encoded.x.numpy().tobytes()):x}"
    edited_checksum, _, text = context.inputs.token_edits.partition(" ")
    pairs = re.findall(r"([0-9]+):([0-9]+)", text) if edited_checksum == checksum else []
    edits = {
        position: code
        for position, code in (map(int, pair) for pair in pairs)
        if position < len(original_tokens)
        and code < snapshot.config.codebook_size
        and code != original_tokens[position]
    }
    selected_position = context.inputs.selected_token % len(original_tokens)
    return EditedExample(encoded, vectors[0], original_tokens, checksum, edits, selected_position)
