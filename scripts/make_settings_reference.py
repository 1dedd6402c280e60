"""Write docs/settings.md from Config and the presets: python scripts/make_settings_reference.py"""

from pathlib import Path

from aecore.config.presets import PRESETS
from aecore.config.settings import (
    MAX_LAYERS,
    MAX_PARAMETERS,
    SETTINGS,
    Config,
    format_setting,
    get_choices,
)

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
HEAD = f"""# Settings

<!-- Made by scripts/make_settings_reference.py. Change aecore/config.py, not this page. -->

A setting has one name in a link (`?noise_level=0.5`), on the command line (`--noise-level 0.5`)
and in Python (`noise_level=0.5`). Those marked *live* can change in the middle of a run. A network
may have up to {MAX_LAYERS} hidden layers and {MAX_PARAMETERS:,} parameters.
"""


def _values(name: str) -> str:
    setting = SETTINGS[name]
    if setting.low is None:
        return ", ".join(f"`{value}`" for value in get_choices(name) or ("true", "false"))
    each = " each" * isinstance(getattr(Config(), name), tuple)
    return f"{setting.low:,} to {setting.high:,}{each}"


def reference() -> str:
    lines = [HEAD]
    for group in dict.fromkeys(setting.group for setting in SETTINGS.values()):
        lines += [f"## {group}\n", "| Name | Default | Values | Meaning |", "| --- " * 4 + "|"]
        for name, setting in SETTINGS.items():
            if setting.group == group:
                default, live = format_setting(getattr(Config(), name)), " *Live.*" * setting.live
                meaning = f"**{setting.label}.** {setting.help}{live}"
                lines.append(f"| `{name}` | `{default}` | {_values(name)} | {meaning} |")
        lines.append("")
    lines += [
        "## Presets\n",
        "| Name | What it is | Differs from the defaults |",
        "| --- " * 3 + "|",
    ]
    for name, preset in PRESETS.items():
        differences = Config.preset(name).get_differences(Config()).items()
        listed = ", ".join(f"`{key}={format_setting(value)}`" for key, value in differences)
        lines.append(f"| `{name}` | {preset.summary} | {listed} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
