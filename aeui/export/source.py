"""The source code that trains a run, found by tracing a real step of each of its stages."""

import ast
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

import aecore
from aecore.config.settings import SETTINGS
from aecore.models import kernels, quantisation
from aecore.run import Run
from aecore.training.computation import configure_arithmetic
from aecore.training.plan import Plan
from aecore.training.trainer import DivergenceError, Trainer, create_initial_state
from aeui.export.pruning import get_first_line, prune_function

FORWARD, SAMPLING, LOSS, UPDATE = "Forward pass", "Noise and sampling", "Loss", "Gradient step"
QUANTISATION = "Quantisation"
# These functions, and whatever they call, belong to a section.
SECTION_ROOTS = {
    "forward": FORWARD,
    "prediction": FORWARD,
    "apply_corruption": SAMPLING,
    "compute_posterior": SAMPLING,
    "compute_code": SAMPLING,
    "compute_value": LOSS,
}
# These belong to one too, but what they call is otherwise bookkeeping.
SECTION_MEMBERS = {"compute_loss_terms": LOSS} | dict.fromkeys(
    ("take_step", "prepare_step", "finish_step", "apply_gradients"), UPDATE
)
NETWORK_ATTRIBUTES = ("shapes", "activations", "output_activation")  # their values are shown
PACKAGE_DIRECTORY = Path(aecore.__file__).parent
TRACED_PATHS = tuple(
    str(PACKAGE_DIRECTORY / name)
    for name in (
        "models", "randomness.py", "training/objective.py", "training/optimiser.py",
        "training/trainer.py",
    )
)  # fmt: skip


class SourceExcerpt(NamedTuple):
    section: str
    path: Path
    qualified_name: str
    source: str


def list_source_sections(run: Run) -> dict[str, str]:
    """Return the source of each section, by title. A run has only those that it executes."""
    excerpts, sections = list_source_excerpts(run), {}
    for section in (FORWARD, SAMPLING, QUANTISATION, LOSS, UPDATE):
        functions = [
            f"# {path.relative_to(PACKAGE_DIRECTORY.parent).as_posix()}: {name}\n{source}"
            for excerpt_section, path, name, source in excerpts
            if excerpt_section == section
        ]
        if functions:
            sections[section] = "\n\n\n".join(functions)
    network = run.network
    values = {
        FORWARD: {name: getattr(network, name) for name in NETWORK_ATTRIBUTES},
        LOSS: {"the weight of each term": run.snapshot.term_weights},
    }
    for section, section_values in values.items():
        comments = (f"#   {name}: {value!r}\n" for name, value in section_values.items())
        sections[section] = f"# At step {run.step:,}:\n{''.join(comments)}\n{sections[section]}"
    return sections


def list_source_excerpts(run: Run) -> list[SourceExcerpt]:
    """Return each function that a step calls, in call order, with only its executed branches."""
    tracer = _Tracer()
    # A separate thread keeps the trace hook out of the caller's thread.
    with ThreadPoolExecutor(1) as executor:
        executor.submit(_trace_steps, run, tracer).result()
    files = {name: Path(name).read_text("utf-8") for name in tracer.executed_lines}
    trees = {name: ast.parse(text) for name, text in files.items()}
    excerpts = []
    for code, section in tracer.sections.items():
        if code not in tracer.transforming:  # such as a corruption whose level is 0
            continue
        filename = code.co_filename
        function = next(
            node
            for node in ast.walk(trees[filename])
            if isinstance(node, ast.FunctionDef)
            and node.name == code.co_name
            and get_first_line(node) == code.co_firstlineno
        )
        lines, executed = files[filename].splitlines(), tracer.executed_lines[filename]
        source = prune_function(lines, function, executed)
        excerpts.append(SourceExcerpt(section, Path(filename), code.co_qualname, source))
    return excerpts


def _trace_steps(run: Run, tracer: _Tracer) -> None:
    """Take the first step of each stage, from the initial weights, which cannot have diverged."""
    steps = [0, *(change.step for change in run.changes if change.step <= run.step)]
    live_names = [name for name, setting in SETTINGS.items() if setting.live]
    # A change selects other code only if it turns a setting on or off.
    configs = {
        tuple(bool(getattr(config, name)) for name in live_names): config
        for config in map(run.plan.get_config_at, steps)
    }
    state = create_initial_state(run.plan, run.data)
    computation = run.computation._replace(device="cpu")
    with configure_arithmetic(computation.threads):
        for config in configs.values():
            plan = Plan(config, run.plan.examples)
            for stage in plan.stages:
                trainer = Trainer(state._replace(step=stage.start), run.data, computation)
                sys.settrace(tracer.record_call)
                with suppress(DivergenceError):
                    trainer.take_step(plan)
                sys.settrace(None)


class _Tracer:
    def __init__(self) -> None:
        self.sections: dict[CodeType, str] = {}  # in the order of the first call
        self.executed_lines: defaultdict[str, set[int]] = defaultdict(set)  # by file name
        self.transforming: set[CodeType] = set()  # returned something other than an argument

    def record_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if not code.co_filename.startswith(TRACED_PATHS):
            return None
        # A lambda or a nested function is shown, if at all, as part of the enclosing function.
        if "<" not in code.co_qualname and (section := _find_section(frame)):
            self.sections.setdefault(code, section)
        arguments = [value for value in frame.f_locals.values() if value is not None]

        def record_event(frame: FrameType, event: str, result: object) -> Any:
            if event == "line":
                self.executed_lines[code.co_filename].add(frame.f_lineno)
            elif event == "return" and not any(result is value for value in arguments):
                self.transforming.add(code)
            return record_event

        return record_event


def _find_section(frame: FrameType) -> str | None:
    """Return the section of the innermost root on the call stack, or None to omit the function."""
    code = frame.f_code
    if code.co_name in SECTION_MEMBERS:
        return SECTION_MEMBERS[code.co_name]
    if code.co_qualname.startswith("Bottleneck."):  # the base class is the identity
        return None
    if code.co_name == "get_corruption_context":  # it is called even if there is no noise
        return None
    if code.co_filename == quantisation.__file__ or code.co_qualname.startswith("Quantised"):
        return QUANTISATION
    caller: FrameType | None = frame
    while caller:
        name, filename = caller.f_code.co_name, caller.f_code.co_filename
        if filename == kernels.__file__:
            if caller is not frame:  # a kernel's docstring has its formula; its helpers add speed
                return None
        elif name in SECTION_ROOTS and filename.startswith(TRACED_PATHS):
            return SECTION_ROOTS[name]
        caller = caller.f_back
    return None
