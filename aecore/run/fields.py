"""The fields of a run, and the values that follow from them."""

from collections.abc import Iterable

from aecore.config.settings import Config
from aecore.data import Dataset, Schema
from aecore.data.loading import load_built_in_schema
from aecore.devices import select_device, select_thread_count
from aecore.errors import LabError
from aecore.models.anomaly_score import AnomalyScorer, ScoreStatistics
from aecore.models.network import Network
from aecore.models.weights import count_multiplications, count_parameters
from aecore.training.checkpoints import Checkpoints
from aecore.training.computation import Computation, configure_arithmetic, select_computation
from aecore.training.health import Recovery, find_recovery
from aecore.training.history import History
from aecore.training.plan import Change, Plan, Stage
from aecore.training.replay import ComputationLog, ReplayFindings
from aecore.training.snapshot import Snapshot
from aecore.training.trainer import (
    DivergenceError,
    TrainingState,
    create_initial_state,
    move_tensors,
)


class RunFields:
    """The base of `Run`, which each group of its methods extends."""

    def __init__(
        self,
        config: Config,
        data: Dataset,
        changes: Iterable[tuple[int, str, float]] = (),
        *,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        typed_changes = tuple(Change(*change) for change in changes)
        plan = Plan(config.adapt_to(data.schema), data.schema.examples, typed_changes)
        self._initialise_fields(
            plan, data.schema, create_initial_state(plan, data), device, threads
        )
        self._data: Dataset | None = data
        try:
            with configure_arithmetic(self.threads):
                self.history = History().add_record(self.network, plan, 0, data, {})
        except DivergenceError:
            raise LabError(f"{data.schema.name} has values too large for float32.") from None

    def _initialise_fields(
        self, plan: Plan, schema: Schema, state: TrainingState, device: str, threads: int | None
    ) -> None:
        self.plan, self.schema, self.state = plan, schema, state
        self.parameter_count = count_parameters(plan.config, schema)
        work = count_multiplications(plan.config, schema)
        self.device = select_device(device, work)
        self.threads = threads or select_thread_count(work)
        self.seconds = 0.0  # spent on training
        self.failure: str | None = None  # why training cannot continue
        self.has_diverged = False  # `failure` is due to the optimiser, not to a program error
        self.is_rerun = False  # `state` comes from a replay that did not match the records
        self._computations: ComputationLog = ()
        self._initial_computation = self.computation
        self._findings = ReplayFindings()
        self._checkpoints = Checkpoints(self.parameter_count, plan.steps)
        self._network: Network | None = None
        self._snapshot: Snapshot | None = None
        self._stored_statistics: ScoreStatistics | None = None  # of the file that `state` is from

    @property
    def config(self) -> Config:
        """The settings at step 0."""
        return self.plan.config

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.plan.changes

    @property
    def step(self) -> int:
        return self.state.step

    @property
    def finished(self) -> bool:
        return self.failure is not None or self.step >= self.plan.steps

    @property
    def data(self) -> Dataset:
        if self._data is None:
            if not self.schema.built_in:
                raise LabError(f"This needs the run's data: open it with data={self.schema.name}.")
            self._data = load_built_in_schema(self.schema)
        return self._data

    @property
    def computation(self) -> Computation:
        """How the next steps are computed."""
        return select_computation(self.config, self.schema, self.device, self.threads)

    @property
    def recovery(self) -> Recovery | None:
        """If training has diverged, the step and the learning rate to continue with."""
        if not self.has_diverged:
            return None
        return find_recovery(self.plan, self.schema, self.history.records, self.step)

    @property
    def memory_bytes(self) -> int:
        """An estimate: the state, its working copy during training, and the checkpoints."""
        return 2 * self._checkpoints.state_bytes + self._checkpoints.size_bytes

    @property
    def network(self) -> Network:
        """The network at `step`, on the CPU."""
        if self._network is None:
            weights = move_tensors(self.state.weights, "cpu")
            self._network = Network(self.plan.get_config_at(self.step), self.schema, weights)
        return self._network

    @property
    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            self._snapshot = Snapshot(
                self.plan,
                self.step,
                self.network,
                self.data,
                self.history,
                self.is_rerun,
                self._stored_statistics,
            )
        return self._snapshot

    def metrics(self) -> dict[str, float]:
        """Measure the run on the whole test split."""
        return self.snapshot.metrics | {"steps": self.step, "seconds": self.seconds}

    @property
    def stage(self) -> Stage:
        """The stage that produced `step`."""
        return self.plan.get_stage_at(self.step - 1)

    @property
    def depth(self) -> int:
        """The number of encoder layers in use: during pretraining, those built so far."""
        return self.stage.layers.stop

    @property
    def scorer(self) -> AnomalyScorer:
        """Unlike `snapshot.scorer`, it needs no data if the run comes from a file."""
        if self._stored_statistics is None:
            return self.snapshot.scorer
        return AnomalyScorer(self.network, self.depth, self._stored_statistics)
