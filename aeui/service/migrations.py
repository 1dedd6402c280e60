"""Upgrades run metadata from version 1, in memory. It is stored again at its next change."""

from collections.abc import Callable, Container, Mapping
from contextlib import suppress

from aecore.config.spec import infer_preset
from aecore.errors import LabError
from aecore.storage.run_file import RunHeader
from aeui.service.experiment import format_baseline_name
from aeui.service.metadata import METADATA_VERSION, RunMetadata


def migrate_metadata(
    runs: Mapping[str, RunMetadata],
    stored_ids: Container[str],
    read_header: Callable[[str], RunHeader],
) -> None:
    """`stored_ids` includes the runs whose metadata could not be read."""
    for metadata in runs.values():
        is_primary_unavailable = metadata.twin_of in stored_ids and metadata.twin_of not in runs
        if metadata.version < METADATA_VERSION and not is_primary_unavailable:
            with suppress(LabError):  # a damaged file is reported when the run is opened
                _migrate_run(metadata, runs, read_header)
                metadata.version = METADATA_VERSION


def _migrate_run(
    metadata: RunMetadata, runs: Mapping[str, RunMetadata], read_header: Callable[[str], RunHeader]
) -> None:
    primary = runs.get(metadata.twin_of or "")
    # Version 1 listed a baseline as a run, so it could be kept, posted or deleted on its own.
    is_independent = metadata.is_protected or metadata.deleted or not primary or primary.deleted
    if metadata.twin_of and is_independent:
        metadata.twin_of = None
    elif primary:
        config = read_header(metadata.id).config
        overrides = config.get_differences(read_header(primary.id).config)
        # With equal initial settings, it is the noise-free baseline of a run steered to noise.
        is_noise_baseline = not overrides and not config.noise_level
        metadata.baseline_overrides = {"noise_level": 0} if is_noise_baseline else overrides
        expected_name = format_baseline_name(primary.name, metadata.baseline_overrides)
        if metadata.name.casefold() == expected_name.casefold():  # version 1 wrote "kL weight"
            metadata.name = expected_name
    elif not metadata.origin and metadata.preset == "deep":  # uploads all got this preset
        header = read_header(metadata.id)
        metadata.preset = infer_preset(header.data, header.config)
