"""A Python script that reproduces a run."""

from textwrap import wrap

from aecore.config.spec import infer_spec
from aecore.data import Schema
from aecore.data.options import ReadOptions
from aecore.run import Run
from aecore.training.replay import RERUN_NOTICE


def create_script(run: Run, preset: str) -> str:
    """Return Python source that trains to exactly `run.step`.

    User-supplied names are inserted only through `repr`, so they remain string literals.
    """
    plan, step = run.plan, run.step
    is_complete = step >= plan.steps
    changes = [tuple(change) for change in plan.changes if change.step <= step]
    settings = infer_spec(preset, run.schema, plan.config).overrides
    config_arguments = [repr(preset), *(f"{name}={value!r}" for name, value in settings.items())]
    lines = [
        f'"""Repeats a run of Autoencoder Lab up to step {step}, and prints its metrics."""',
        *([f"# {line}" for line in wrap(RERUN_NOTICE, 90)] if run.is_rerun else []),
        "",
        "import json",
        *([] if run.schema.built_in else ["import sys"]),
        "",
        *_create_import_lines(run.schema, "train" if is_complete else "Run"),
        "",
        *_create_data_loading_lines(run.schema),
        f"config = Config.preset({', '.join(config_arguments)})",
    ]
    if changes:
        lines += ["changes = [  # (step, setting, value)", *(f"    {c!r}," for c in changes), "]"]
    arguments = "config, data, changes" if changes else "config, data"
    arguments += f", device={run.device!r}, threads={run.threads}"
    if is_complete:
        lines.append(f"run = train({arguments})")
    else:
        lines += [f"run = Run({arguments})", f"run.advance({step})"]
    return "\n".join([*lines, "print(json.dumps(run.metrics()))", ""])


def _create_import_lines(schema: Schema, training_name: str) -> list[str]:
    if not _needs_reader_version(schema):
        return [f"from aecore import {', '.join(sorted(['Config', 'load_data', training_name]))}"]
    return [
        f"from aecore import Config, {training_name}",
        "from aecore.data.loading import load_source",
        "from aecore.data.options import ReadOptions",
    ]


def _create_data_loading_lines(schema: Schema) -> list[str]:
    options = schema.get_read_options()
    values = options.model_dump(mode="json", exclude_defaults=True)
    if _needs_reader_version(schema):
        template = "data = load_source({source}, ReadOptions({arguments}))"
    else:  # each field of ReadOptions is a parameter of load_data
        template = (
            "data = load_data({source}, {arguments})" if values else "data = load_data({source})"
        )
        values |= {"roles": dict(values["roles"])} if options.roles else {}
    arguments = ", ".join(f"{name}={value!r}" for name, value in values.items())
    if schema.built_in:
        return [template.format(source=repr(schema.name), arguments=arguments)]
    return [
        "if len(sys.argv) != 2:",
        f"    sys.exit({f'Give the path of {schema.name} as the argument.'!r})",
        template.format(source="sys.argv[1]", arguments=arguments),
    ]


def _needs_reader_version(schema: Schema) -> bool:
    """Whether an earlier release prepared the data, in a way that `load_data` no longer does."""
    return schema.get_read_options().version != ReadOptions().version
