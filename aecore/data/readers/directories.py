"""Derive the classes of images, and their train/test split, from their directories."""

import re
from collections import Counter
from dataclasses import dataclass, field

from aecore.data.options import ReadOptions
from aecore.data.readers.notes import ExclusionNote, Note
from aecore.data.readers.split_names import (
    GivenSplit,
    create_given_split,
    find_split,
    select_test_split,
)
from aecore.data.schema import Schema
from aecore.data.text import find_label_index, format_names, normalise_name, quote_name

LABEL_COLUMN = "folder"  # stored in Schema.label_column, and accepted by --label
# Names that say when or in which batch an image was taken, and not what it shows.
BATCH_PATTERN = (
    r"(?i)(day|week|month|date|batch|session|run|part|fold|shard|plate)[ _-]?\d+"
    r"|\d{4}[-_.]\d\d([-_.]\d\d.*)?|\d\d[-_.]\d\d[-_.]\d{4}|(19|20)\d{6}"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day"
)
MAX_COVER_COUNT = 2  # images that are outside the class directories and are not examples


@dataclass
class DirectoryLabels:
    """Each list has one entry for each image."""

    labels: list[str] | None = None
    label_column: str | None = None
    label_choices: tuple[str, ...] = ()
    given_split: GivenSplit | None = None
    cover_indices: set[int] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)


def label_by_directory(
    filenames: list[str], options: ReadOptions, schema: Schema | None
) -> DirectoryLabels:
    paths = [list(map(normalise_name, name.split("/")[:-1])) for name in filenames]
    levels = [
        [path[depth] if depth < len(path) else "" for path in paths]
        for depth in range(max(map(len, paths)))
    ]
    split_depths = [depth for depth, names in enumerate(levels) if _has_split_names(names)]
    depths = [depth for depth, names in enumerate(levels) if _has_classes(names)]
    class_depth = _select_class_depth(levels, depths, split_depths, schema)
    columns = {} if class_depth is None else {LABEL_COLUMN: class_depth}
    columns |= {f"{LABEL_COLUMN} level {depth + 1}": depth for depth in depths}
    choices = tuple(
        name for name in columns if name == LABEL_COLUMN or columns[name] != class_depth
    )
    result = DirectoryLabels(label_choices=choices)

    label = None if schema else options.label
    if label:
        result.label_column = choices[find_label_index(label, choices)]
    elif label is None and class_depth is not None:
        result.label_column = LABEL_COLUMN
    required_depths = split_depths[:1]
    if result.label_column:
        result.labels = levels[columns[result.label_column]]
        required_depths.append(columns[result.label_column])
    if schema:
        return result

    outside = [
        index for index, path in enumerate(paths) if len(path) <= max([-1, *required_depths])
    ]
    if 0 < len(outside) <= MAX_COVER_COUNT:
        result.cover_indices = set(outside)
        names = format_names([filenames[index] for index in outside])
        result.notes.append(ExclusionNote(f"Left out as outside the class directories: {names}."))
    for name in choices:
        if name != result.label_column and columns[name] not in split_depths and result.labels:
            classes = format_names(sorted(set(levels[columns[name]]) - {""}), 3)
            result.notes.append(Note(f"The label {quote_name(name)} would give {classes}."))
    if split_depths:
        _apply_split(result, levels[split_depths[0]])
    return result


def label_by_parent(
    filenames: list[str], label: str | None, schema: Schema | None
) -> DirectoryLabels:
    """Label as version 1 did: by the innermost directory."""
    parents = [normalise_name(name.rpartition("/")[0].rpartition("/")[2]) for name in filenames]
    has_classes = len(set(parents)) > 1 or (schema and parents[0] in schema.classes)
    choices = (LABEL_COLUMN,) if has_classes else ()
    if label:
        find_label_index(label, choices)  # raises for an unknown label
    if not choices or label == "":
        return DirectoryLabels(label_choices=choices)
    return DirectoryLabels(parents, LABEL_COLUMN, choices)


def _has_split_names(names: list[str]) -> bool:
    return select_test_split({find_split(name) for name in set(names)}) is not None


def _has_classes(names: list[str]) -> bool:
    """A lone cover image, beside the only directory or inside it, does not make two classes."""
    counts = Counter(names)
    if len(counts.keys() - {""}) > 1:
        return True
    return len(counts) == 2 and min(counts.values()) > MAX_COVER_COUNT


def _select_class_depth(
    levels: list[list[str]], depths: list[int], split_depths: list[int], schema: Schema | None
) -> int | None:
    """Select the level that has a run's classes, or else the outermost that is not of batches."""
    if schema and levels:
        classes = set(schema.classes)
        match_counts = [sum(name in classes for name in names) for names in levels]
        if max(match_counts):
            return match_counts.index(max(match_counts))

    def is_batch_level(depth: int) -> bool:
        return all(re.fullmatch(BATCH_PATTERN, name) for name in set(levels[depth]) - {""})

    return min(
        (depth for depth in depths if depth not in split_depths), key=is_batch_level, default=None
    )


def _apply_split(result: DirectoryLabels, names: list[str]) -> None:
    """Test on the test directories, and train on all other directories of a split."""
    used_names = {name for index, name in enumerate(names) if index not in result.cover_indices}
    splits = {name: find_split(name) for name in sorted(used_names)}
    if unknown := [name or "/" for name, split in splits.items() if split is None]:
        result.notes.append(
            Note(f"The given split is not used: it does not cover {format_names(unknown, 5)}.")
        )
        return
    test_split = select_test_split(splits.values())
    test_names = [name for name, split in splits.items() if split is test_split]
    result.given_split = create_given_split(names, [1] * len(names), test_names)
