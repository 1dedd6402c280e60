"""What happens at each step: which stage trains, under which settings, at what rate."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Literal, NamedTuple

from aecore.config.settings import MAX_EPOCHS, SETTINGS, Config
from aecore.errors import LabError

MORE_EPOCHS = "more_epochs"  # the change that extends a run
MAX_CHANGES = 1000  # dragging a slider adds up to ten a second
WARM_UP_FRACTION, DECAY_FRACTION = 0.05, 0.6  # of a learning-rate cycle, at its start and end
HEAD_FRACTION = 0.3  # of the supervised steps
LATE_CHANGE_FRACTION = 0.6  # of an extension's steps; a change with fewer left extends the run


type Task = Literal["layer", "autoencoder", "head", "classifier", "flow"]


class Change(NamedTuple):
    """From `step` on, `setting` has `value`. For `more_epochs`, the run continues that long."""

    step: int
    setting: str
    value: float


@dataclass(frozen=True)
class Stage:
    name: str
    task: Task
    layers: range  # the encoder layers that learn, above frozen ones; for a flow, all are frozen
    start: int
    stop: int

    @property
    def supervised(self) -> bool:
        return self.task in ("head", "classifier")


@dataclass(frozen=True)
class Plan:
    """A config and its changes. With the data, they determine every number that a run computes."""

    config: Config
    examples: int
    changes: tuple[Change, ...] = ()
    validated_configs: InitVar[Sequence[Config]] = ()  # those after the first changes, if known
    _configs: list[Config] = field(init=False, repr=False, compare=False)

    def __post_init__(self, validated_configs: Sequence[Config]) -> None:
        if len(self.changes) > MAX_CHANGES:
            raise LabError(f"A run is limited to {MAX_CHANGES:,} changes. Reset it to continue.")
        if any(change.step < 0 for change in self.changes):
            raise LabError("Invalid change: its step must be 0 or more.")
        object.__setattr__(self, "changes", tuple(sorted(self.changes, key=lambda c: c.step)))
        if self.steps > MAX_EPOCHS * self.steps_per_epoch + len(self.stages):
            raise LabError(f"A run cannot exceed the limit of {MAX_EPOCHS:,} epochs.")
        configs = self._apply_changes([self.config, *validated_configs])
        object.__setattr__(self, "_configs", configs)

    @cached_property
    def steps_per_epoch(self) -> int:
        return ceil(self.examples / self.config.batch_size)

    @cached_property
    def _initial_stages(self) -> list[Stage]:
        config, depth = self.config, len(self.config.hidden) + 1
        total = config.epochs * self.steps_per_epoch
        stages: list[Stage] = []

        def add_stage(name: str, task: Task, layers: range, share: float = 1) -> None:
            start = stages[-1].stop if stages else 0
            steps = max(round(share * (total - start)), 1)
            stages.append(Stage(name, task, layers, start, start + steps))

        task: Task = "classifier" if config.classifier else "autoencoder"
        layer_share = config.pretrain_share / depth
        for k in range(depth * config.pretrain):
            add_stage(
                f"Layer {k + 1}", "layer", range(k, k + 1), layer_share / (1 - k * layer_share)
            )
        if config.classifier and config.pretrain:
            add_stage("Softmax", "head", range(depth, depth), HEAD_FRACTION)
        name = "Autoencoder" if config.flow else "All at once"
        name = "From scratch" if config.classifier else name
        share = 1 - config.flow_share * config.flow
        add_stage("Fine-tune" if config.pretrain else name, task, range(depth), share)
        if config.flow:
            add_stage("Flow", "flow", range(depth))
        return stages

    @cached_property
    def _cycles(self) -> list[range]:
        """Step ranges over which the rate warms up and decays. An extension ends the last one."""
        cycles = [range(stage.start, stage.stop) for stage in self._initial_stages]
        for step, setting, epochs in self.changes:
            if setting == MORE_EPOCHS:
                prefix = f"Invalid change {MORE_EPOCHS}={epochs:g} at step {step}: expected"
                start, stop = cycles[-1].start, cycles[-1].stop
                if not 1 <= epochs <= MAX_EPOCHS:
                    raise LabError(f"{prefix} 1 to {MAX_EPOCHS}.")
                if not start <= step <= stop:
                    raise LabError(f"{prefix} a step from {start} to {stop}.")
                cycles.append(range(step, step + int(epochs) * self.steps_per_epoch))
        return cycles

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        return (
            *self._initial_stages[:-1],
            replace(self._initial_stages[-1], stop=self._cycles[-1].stop),
        )

    def _apply_changes(self, configs: list[Config]) -> list[Config]:
        for _, name, value in self.changes[len(configs) - 1 :]:
            if name != MORE_EPOCHS and not (name in SETTINGS and SETTINGS[name].live):
                raise LabError(f"'{name}' cannot change in the middle of a run.")
            configs.append(
                configs[-1]
                if name == MORE_EPOCHS
                else configs[-1].replace_settings(**{name: value})
            )
        return configs

    @property
    def steps(self) -> int:
        return self.stages[-1].stop

    def get_config_at(self, step: int) -> Config:
        return self._configs[bisect_right(self.changes, step, key=lambda c: c.step)]

    def get_stage_at(self, step: int) -> Stage:
        """Return the stage that takes the step from `step` to `step + 1`."""
        return self.stages[bisect_right(self.stages, max(step, 0), key=lambda s: s.start) - 1]

    def get_learning_rate_at(self, step: int) -> float:
        cycle = self._cycles[bisect_right(self._cycles, step, key=lambda c: c.start) - 1]
        warm_up = (step + 1 - cycle.start) / (WARM_UP_FRACTION * len(cycle))
        decay = (cycle.stop - step) / (DECAY_FRACTION * len(cycle))
        return self.get_config_at(step).learning_rate * min(warm_up, decay, 1)

    def get_beta_at(self, step: int) -> float:
        stage = self._initial_stages[-2 if self.config.flow else -1]
        ramp = self.config.kl_warmup * (stage.stop - stage.start)
        return self.get_config_at(step).beta * (min((step - stage.start) / ramp, 1) if ramp else 1)

    def can_steer(self, step: int, setting: str) -> bool:
        """Return whether changing `setting` at `step` would still affect training."""
        trains_decoder = self.get_stage_at(step).task in ("layer", "autoencoder")
        is_used = setting == "learning_rate" or trains_decoder
        return SETTINGS[setting].live and is_used

    @property
    def last_cycle(self) -> range:
        """The steps from which the plan can be extended, its final step excluded."""
        return self._cycles[-1]

    @property
    def _extension_epochs(self) -> int:
        return ceil(self.config.epochs / 2)

    def add_extension(self) -> Plan:
        """Return the plan extended from its last step, by half of its epochs."""
        return self.append_change(Change(self.steps, MORE_EPOCHS, self._extension_epochs))

    def add_change(self, step: int, setting: str, value: float) -> Plan:
        """Return the plan with `setting` changed from `step` on.

        The plan is also extended if too few steps remain for the change to have a visible effect.
        """
        plan = self.append_change(Change(step, setting, value))
        min_steps = LATE_CHANGE_FRACTION * self._extension_epochs * self.steps_per_epoch
        if plan.steps - step < min_steps and step > plan.stages[-1].start:
            return plan.append_change(Change(step, MORE_EPOCHS, self._extension_epochs))
        return plan

    def append_change(self, change: Change) -> Plan:
        """Return the plan with `change`, which replaces that setting's changes from its step on."""
        kept = (c for c in self.changes if c.step < change.step or c.setting != change.setting)
        earlier_count = sum(c.step < change.step for c in self.changes)
        validated_configs = self._configs[1 : earlier_count + 1]
        return Plan(self.config, self.examples, (*kept, change), validated_configs)

    def discard_changes_from(self, step: int) -> Plan:
        changes = tuple(change for change in self.changes if change.step < step)
        return Plan(self.config, self.examples, changes, self._configs[1 : len(changes) + 1])
