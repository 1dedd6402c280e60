"""Notes that tell the user how a source was parsed."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    text: str


class ExclusionNote(Note):
    """A note about rows, columns or files that are not used."""


class WarningNote(Note):
    """A note about new examples whose codes may mislead."""


def format_exclusions(notes: Iterable[Note]) -> str:
    """Join the exclusion notes, which explain an error about too few usable rows or columns."""
    return " ".join(note.text for note in notes if isinstance(note, ExclusionNote))
