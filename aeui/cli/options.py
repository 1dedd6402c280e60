"""Options shared by several commands. The options for settings are derived from Config."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from aecore.config.presets import PRESETS
from aecore.config.settings import SETTINGS, Config, format_setting, get_choices
from aecore.errors import LabError

# \b stops click from rewrapping the list.
PRESET_LIST = "\b\nPresets:\n" + "\n".join(
    f"  {name:<15}{preset.summary}" for name, preset in PRESETS.items()
)

add_device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    default="auto",
    help="The device to train on. auto uses the CPU for small networks.",
)


def add_setting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add an option per setting. Values remain strings: only Config parses and validates them."""
    for name, setting in reversed(SETTINGS.items()):
        annotation = Config.model_fields[name].annotation
        attributes: dict[str, Any] = {"metavar": "|".join(get_choices(name)) or "N"}
        if annotation is bool:
            attributes = {"metavar": "[true|false]", "is_flag": False, "flag_value": "true"}
        elif annotation == tuple[int, ...]:
            attributes = {"metavar": "N-N-..."}
        command = click.option(format_flag(name), name, help=setting.help, **attributes)(command)
    return command


def get_overrides(settings: dict[str, str | None]) -> dict[str, str]:
    """Return the settings that were given on the command line."""
    return {name: value for name, value in settings.items() if value is not None}


def reject_ineffective_flags(names: Iterable[str], configs: list[Config], preset: str) -> None:
    """Raise LabError for a setting that affects none of `configs`, naming what would enable it.

    A flag may turn off a setting of `preset`, as another flag can require: `--sparsity none`.
    """
    for name in names:
        applies = SETTINGS[name].applies
        is_reset = all(getattr(config, name) == getattr(Config(), name) for config in configs)
        if not (any(map(applies, configs)) or (is_reset and name in PRESETS[preset].settings)):
            enabling_flags = " or ".join(
                f"{format_flag(other_name)} {format_setting(value)}"
                for other_name in SETTINGS
                for value in _list_candidate_values(other_name)
                if applies(configs[0].model_copy(update={other_name: value}))
            )
            hint = f"It needs {enabling_flags}." if enabling_flags else SETTINGS[name].help
            raise LabError(f"{format_flag(name)} has no effect on this network. {hint}")


def _list_candidate_values(name: str) -> tuple[Any, ...]:
    field = Config.model_fields[name]
    return (True, False) if field.annotation is bool else get_choices(name) or (field.default,)


def format_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
