"""The learner, which both training loops use: the gradient step, the learning rate schedule and weight averaging."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from go_rl.common.errors import InputError
from go_rl.common.plugins import reporting_errors
from go_rl.common.settings import setting
from go_rl.nets.backends.hardware import has_fast_bf16, keep_freed_memory
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.losses import Targets, extra_losses, head_losses
from go_rl.nets.network import Network, NetworkConfig, as_float_planes
from go_rl.nets.symmetric_weights import WeightTies, ties_of
from go_rl.nets.winograd import winograd_if_faster
from go_rl.training.batch_parts import map_parts, part_count
from go_rl.training.data.game_store import Samples
from go_rl.training.muon import Muon
from go_rl.training.parallel import distributed
from go_rl.training.parallel.cuda_step import CudaGraphStep, compile_blocks
from go_rl.training.threads import ThreadTuner

_WARMUP_STEPS = 20
_FINAL_RATE = 0.02  # of the full learning rates
_FIXED_STATISTICS_FROM = 0.9  # of a run on several board sizes


@dataclass(frozen=True)
class LearnerConfig:
    """The optimisers and the losses."""

    batch_size: int = setting(
        128, "Positions in a step. Under `torchrun`, that is over all processes together", 8, 65_536
    )
    muon_rate: float = setting(0.011, "Muon's learning rate, for the convolutions", 0)
    adam_rate: float = setting(0.003, "Adam's learning rate, for all other parameters", 0)
    weight_decay: float = setting(0.03, "Decoupled weight decay of the convolutions", 0)
    decay_share: float = setting(0.5, "The final share of the run, over which the rates fall linearly", 0.001, 1)
    average_steps: int = setting(50, "About how many steps the saved weights are averaged over", 1)
    tie_weights: bool = setting(
        True, "Whether our architecture learns all orientations of a pattern at once. Once untied, weights stay so"
    )
    compile: bool = setting(
        False, "CUDA, without `torchrun`: whether `torch.compile` speeds up our architecture. It needs Triton"
    )
    value_weight: float = setting(1.0, "The weight of the value loss. The policy loss has weight 1", 0)
    ownership_weight: float = setting(3.5, "The weight of the loss on who owns each point at the end", 0)
    margin_weight: float = setting(1.0, "The weight of the loss on the margin of victory", 0)
    reply_weight: float = setting(0.15, "The weight of the loss on the opponent's next move", 0)

    def loss_weights(self) -> dict[str, float]:
        return {
            "policy": 1.0,
            "reply": self.reply_weight,
            "value": self.value_weight,
            "ownership": self.ownership_weight,
            "margin": self.margin_weight,
        }


class Learner:
    """Trains `network`. What is played and saved is `averaged`, a moving average of its weights (Polyak, 1992)."""

    def __init__(self, network: Network, config: LearnerConfig, device: str) -> None:
        distributed.check_batch_size(config.batch_size)
        self.config, self.device, self.steps, self.samples_seen = config, distributed.own_device(device), 0, 0
        self._take_on(network)
        self._bf16 = network.is_built_in and has_fast_bf16(self.device)
        self._recent_losses: defaultdict[str, list[Tensor]] = defaultdict(list)
        self._threads, self._repeatable = ThreadTuner({torch.get_num_threads()}), True
        self._pool = ThreadPoolExecutor()
        keep_freed_memory()

    def change(self, config: LearnerConfig, network: NetworkConfig) -> None:
        """Go on with other settings, and perhaps a larger network, which at first computes what `averaged` does."""
        self.config = config
        self._graphs.clear()
        if network != self.network.config:
            grown = self.averaged.adapted(self.network.game, network)
            grown.mixed_sizes = self.network.mixed_sizes
            if self._ties:
                WeightTies(grown).tie()
            self._take_on(grown)

    def _take_on(self, network: Network) -> None:
        """Start to train this network, with new optimisers."""
        self.network, module, self._first_step = network, network.module.train().to(self.device), self.steps
        self._ties = ties_of(network) if self.config.tie_weights else None
        self.averaged = network.copy()
        self.averaged.module.eval()
        self._forward = distributed.data_parallel(module, all_parameters_used=network.is_built_in)
        kernels = {each.weight for each in module.modules() if isinstance(each, nn.Conv2d)}
        parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        self._muon = Muon([parameter for parameter in parameters if parameter in kernels])
        others = [parameter for parameter in parameters if parameter not in kernels]
        self._has_ranks = self._forward is not module
        self._uses_graphs = self.device.type == "cuda" and network.is_built_in and not self._has_ranks
        self._adam = torch.optim.Adam(
            [{"params": others}], betas=(0.9, 0.99), foreach=True, capturable=self._uses_graphs
        )
        self._rate = torch.zeros((), device=self.device)  # Graphs read it here.
        self._graphs: dict[tuple[int, ...], CudaGraphStep] = {}  # by the shape of the planes
        if self._uses_graphs and self.config.compile:
            compile_blocks(module)
        self._averaged_tensors, self._tensors = (
            [tensor for tensor in each.state_dict().values() if tensor.is_floating_point() and tensor.isfinite().all()]
            for each in (self.averaged.module, module)
        )

    def use_threads(self, most: int, repeatable: bool = False) -> None:
        """On a CPU it takes fewer while that is faster, unless the run must repeat: their number affects rounding."""
        counts = {most} if repeatable else {most, max(1, most - 1), max(1, most // 2), 1}
        self._threads, self._repeatable = ThreadTuner(counts if self.device.type == "cpu" else {1}), repeatable

    def step(self, samples: Samples, progress: float) -> None:
        """One gradient step. `progress` runs from 0 to 1 over the run, and sets the learning rates."""
        with self._threads.timing_step(work=samples.ownership.size):
            self._step(samples, progress)

    def _step(self, samples: Samples, progress: float) -> None:
        config = self.config
        self.steps += 1
        self.samples_seen += config.batch_size
        age = self.steps - self._first_step  # of this network

        # The rates warm up, stay level, and then fall linearly.
        rate = min(age / _WARMUP_STEPS, 1, max(_FINAL_RATE, (1 - progress) / config.decay_share))
        self._choose_statistics(progress)
        if self._uses_graphs:
            self._rate.fill_(rate)
            losses = [self._graph_for(samples)(samples)]
        else:
            losses = self._backward_in_parts(samples)
            self._descend(rate)

        # Early weights are soon outdated, so the average starts short.
        torch._foreach_lerp_(self._averaged_tensors, self._tensors, 1 / min(config.average_steps, 1 + age / 10))
        for terms in losses:
            for name, term in terms.items():
                self._recent_losses[name].append(term)

    def _choose_statistics(self, progress: float) -> None:
        """Each board size has its own batch statistics, but a network plays with one set, so a run ends with that set.

        Those of `averaged` cover every board size, whereas the last few batches may all be of one.
        """
        network, module = self.network, self.network.module
        fixed = bool(network.mixed_sizes) and network.is_built_in and progress >= _FIXED_STATISTICS_FROM
        was_fixed = not module.training
        if fixed == was_fixed:
            return
        if fixed:
            module.load_state_dict(dict(self.averaged.module.named_buffers()), strict=False)
        module.train(not fixed)
        self._graphs.clear()

    def _descend(self, rate: float | Tensor) -> None:
        """Follow the gradient, at this share of the full learning rates."""
        for group in self._muon.param_groups:
            group.update(lr=rate * self.config.muon_rate, weight_decay=self.config.weight_decay)
        self._adam.param_groups[0]["lr"] = rate * self.config.adam_rate
        if self._ties:
            self._ties.share_gradients()
        self._muon.step()
        self._adam.step()

    def _graph_for(self, samples: Samples) -> CudaGraphStep:
        def step(targets: Targets) -> dict[str, Tensor]:
            self.network.module.zero_grad()
            losses = self._backward(targets, share=1)
            self._descend(self._rate)
            return losses

        if (shape := samples.planes.shape) not in self._graphs:
            # Each graph keeps its own memory. Those of smaller boards are recorded again only if they are still used.
            self._graphs = {other: graph for other, graph in self._graphs.items() if other > shape}
            self._graphs[shape] = CudaGraphStep(step, samples, self.device)
        return self._graphs[shape]

    def _backward_in_parts(self, samples: Samples) -> list[dict[str, Tensor]]:
        """Compute the batch's gradient. Returns the losses of each of its parts."""

        def backward(part: Samples) -> dict[str, Tensor]:
            targets = Targets(*(torch.from_numpy(array).to(self.device, non_blocking=True) for array in part))
            return self._backward(targets, share=len(part.planes) / len(samples.planes))

        threads = self._threads.count
        parts = 1 if self._repeatable or self._has_ranks else part_count(self.network, samples, threads)
        self.network.module.zero_grad()
        return map_parts(backward, samples, parts, self._pool, threads)

    def _backward(self, targets: Targets, share: float) -> dict[str, Tensor]:
        """Add the gradient of positions that are this share of the batch. Returns their losses."""
        with (
            reporting_errors(self.network.config.architecture),
            torch.autocast(self.device.type, torch.bfloat16) if self._bf16 else winograd_if_faster(self.network),
        ):
            outputs = self._forward(as_float_planes(targets.planes))
        terms, weights = head_losses(outputs, targets, self.network.heads), self.config.loss_weights()
        weighted = [weights[name] * term for name, term in terms.items()]
        extra = extra_losses(self.network, outputs, targets)
        (share * torch.stack([*weighted, *extra.values()]).sum()).backward()
        return {name: term.detach() for name, term in (terms | extra).items()}

    def recent_losses(self) -> dict[str, float]:
        """The mean of each loss since the last call."""
        recent, self._recent_losses = self._recent_losses, defaultdict(list)
        return {name: torch.stack(terms).mean().item() for name, terms in recent.items()}

    def checked_network(self) -> Network:
        """`averaged`, to save or to play. Raises InputError if training has diverged."""
        network = self.averaged
        start = network.game.batch(1)  # Diverging weights overflow in the outputs before they are infinite themselves.
        evaluation = TorchEvaluator(network)(network.encoder.encode(start, start.legal_mask()))
        if not (network.is_finite() and np.isfinite(evaluation.pack()).all()):
            advice = "Try lower learning rates"
            if hasattr(network.module, "extra_losses"):
                advice += ", and make extra_losses leave out the targets that are NaN, which means unknown"
            raise InputError(f"training made a NaN; the run keeps its last good state. {advice}")
        return network

    def state_dict(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return {"steps": self.steps, "samples_seen": self.samples_seen, **parts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps, self.samples_seen = state["steps"], state["samples_seen"]
        state["adam"]["param_groups"][0]["capturable"] = self._uses_graphs  # The run may have changed its device.
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self._graphs.clear()
        self._ties = ties_of(self.network) if self.config.tie_weights else None

    def _parts(self) -> dict[str, Any]:
        return {
            "network": self.network.module,
            "averaged": self.averaged.module,
            "muon": self._muon,
            "adam": self._adam,
        }
