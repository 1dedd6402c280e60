"""The network as a `torch.nn.Module`, for training and use outside this package."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import torch
from torch import Tensor, nn

from aecore.analysis.conditions import convert_condition, require_condition
from aecore.data.labels import Labels
from aecore.errors import LabError
from aecore.models.flow import STATISTICS_NAMES
from aecore.models.network import Network
from aecore.training.objective import compute_loss_terms, get_term_weights, list_trainable_weights
from aecore.training.plan import Plan, Task

# Statistics are not trained, and log_sigma has no effect on the reconstruction.
BUFFER_NAMES = ("mean", "log_sigma", *STATISTICS_NAMES)


class NetworkModule(nn.Module):
    """Holds copies of some of a network's weights, under the names that they have in a run file."""

    def __init__(self, network: Network, weight_names: Iterable[str]) -> None:
        super().__init__()
        self.config, self.schema = network.config, network.schema
        for name in weight_names:
            tensor = network.weights[name].detach().clone()
            if name in BUFFER_NAMES:
                self.register_buffer(name, tensor)
            elif "." not in name:
                self.register_parameter(name, nn.Parameter(tensor))
            else:
                part, index, kind = name.split(".")
                if not hasattr(self, part):
                    self.add_module(part, nn.ModuleDict())
                layers = getattr(self, part)
                if index not in layers:
                    layers[index] = nn.Module()
                layers[index].register_parameter(kind, nn.Parameter(tensor))

    def bind_network(self) -> Network:
        """Return a `Network` on the current tensors, which `.to()` may replace."""
        weights = dict(chain(self.named_parameters(), self.named_buffers()))
        # The other backends depend on the CPU model, and support only float32.
        return Network(self.config, self.schema, weights, "default")


class Autoencoder(NetworkModule):
    """Maps x to its reconstruction. `x` is [n, features], in the units of `Dataset.train`.

    In evaluation mode, `forward(x)` is `decode(encode(x))`. In training mode, it also corrupts the
    input and samples the code as the run does, with Torch's global random generator. A conditional
    model infers the labels that are not given, except in `decode`.
    """

    def __init__(self, network: Network, plan: Plan, step: int) -> None:
        """Take the weights that training has reached at `step`, without a classifier's head."""
        last_stage = plan.get_stage_at(step - 1)
        is_bypassed = last_stage.task not in ("autoencoder", "flow")
        task: Task = "layer" if is_bypassed else "autoencoder"
        stage = replace(last_stage, task=task, layers=range(last_stage.layers.stop))
        loss_stage = last_stage if last_stage.task == "flow" else stage
        names = [name for name in BUFFER_NAMES if name in network.weights]
        names += list_trainable_weights(network, stage) + list_trainable_weights(
            network, loss_stage
        )
        super().__init__(network, dict.fromkeys(names))
        self.stage, self._loss_stages = stage, tuple(dict.fromkeys((stage, loss_stage)))
        self.term_weights = get_term_weights(network, loss_stage, plan, step)
        self.term_weights |= get_term_weights(network, stage, plan, step)

    def forward(self, x: Tensor, labels: Labels | None = None) -> Tensor:
        """Return the reconstruction in the shape of `x`, whose images need not be flat."""
        generator = torch.default_generator if self.training else None
        batch, condition = self._prepare_examples(x, labels)
        network = self.bind_network()
        output = network.forward(batch, condition, stage=self.stage, generator=generator)
        return output.prediction.reshape(x.shape)

    def encode(self, x: Tensor, labels: Labels | None = None) -> Tensor:
        """Return the code, or the posterior mean. Neither mode adds noise."""
        batch, condition = self._prepare_examples(x, labels)
        network = self.bind_network()
        if self.config.quantised:  # `forward` has the straight-through gradient
            return network.forward(batch, condition).code
        return network.encode(batch, self.stage.layers.stop, condition)

    def decode(self, z: Tensor, labels: Labels | None = None) -> Tensor:
        network = self.bind_network()
        condition = require_condition(network, labels, len(z))
        return network.decode(z.contiguous(), self.stage.layers.stop, condition)

    def posterior(self, x: Tensor, labels: Labels | None = None) -> tuple[Tensor, Tensor]:
        """Return the mean and log-variance of q(z|x), for a KL term."""
        network = self.bind_network()
        if self.config.variational and not network.get_bottleneck(self.stage).is_stochastic:
            raise LabError("This module has no posterior, because its run was still pretraining.")
        return network.posterior(*self._prepare_examples(x, labels))

    def compute_loss(self, x: Tensor, labels: Labels | None = None) -> Tensor:
        """Return the run's own training loss, weighted by `term_weights`.

        Unlike a loss on the reconstruction alone, it also trains a codebook and a flow.
        """
        network, examples = self.bind_network(), self._prepare_examples(x, labels)
        terms: dict[str, Tensor] = {}
        for stage in reversed(self._loss_stages):  # a flow's stage adds only its own term
            terms |= compute_loss_terms(network, stage, *examples, torch.default_generator)
        return torch.stack([self.term_weights[name] * terms[name] for name in terms]).sum()

    def _prepare_examples(self, x: Tensor, labels: Labels | None) -> tuple[Tensor, Tensor | None]:
        if x.shape[1:] not in ((self.schema.features,), self.schema.shape):
            raise LabError(
                f"Expected a tensor of shape [n, {self.schema.features}], not {list(x.shape)}."
            )
        network, batch = self.bind_network(), x.flatten(1).contiguous()
        if labels is not None:
            return batch, convert_condition(network, labels, len(batch))
        with torch.no_grad():
            return batch, network.infer_labels(batch)

    def __repr__(self) -> str:
        """List the weights, since the child modules are only their containers."""
        lines = (f"  {name}: {list(tensor.shape)}" for name, tensor in self.state_dict().items())
        return "\n".join([f"{type(self).__name__}(", *lines, ")"])
