"""The learner, which both training loops use: the gradient step, the learning rate schedule and weight averaging."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from go_rl.common.errors import InputError
from go_rl.common.plugins import reporting_errors
from go_rl.common.settings import setting
from go_rl.nets.backends.devices import check_gradient
from go_rl.nets.backends.hardware import has_fast_bf16, keep_freed_memory
from go_rl.nets.backends.torch_backend import TorchEvaluator
from go_rl.nets.losses import Targets, extra_losses, head_losses
from go_rl.nets.network import Network, NetworkConfig, as_float_planes
from go_rl.nets.symmetric_weights import WeightTies, ties_of
from go_rl.training.data.game_store import Samples
from go_rl.training.muon import Muon
from go_rl.training.parallel import distributed
from go_rl.training.parallel.cuda_step import CudaGraphs, compile_blocks
from go_rl.training.parallel.threads import ThreadTuner
from go_rl.training.report.measures import Measures, means_of, measure

_WARMUP_STEPS = 20
_REFRESH_STEPS = 32  # between updates of Muon's whitening
_FINAL_RATE = 0.02  # of the full learning rates
_WEIGHT_DECAY = 0.03  # decoupled, and of the convolutions only
_FIXED_STATISTICS_FROM = 0.9  # of a run on several board sizes


@dataclass(frozen=True)
class LearnerConfig:
    """The optimisers and the losses."""

    batch_size: int = setting(
        128, "Positions in a step. Under `torchrun`, that is over all processes together", 8, 65_536
    )
    muon_rate: float = setting(0.02, "Muon's learning rate, for the convolutions", 0)
    adam_rate: float = setting(0.005, "Adam's learning rate, for all other parameters", 0)
    warmup_share: float = setting(
        1.0, "With `--init`: the rates are full after this share of its samples. 0 trains it as from scratch", 0
    )
    decay_share: float = setting(0.5, "The final share of the run, over which the rates fall linearly", 0.001, 1)
    average_steps: int = setting(30, "About how many steps the saved weights are averaged over", 1)
    tie_weights: bool = setting(
        True, "Whether our architecture learns all orientations of a pattern at once. Once untied, weights stay so"
    )
    compile: bool = setting(
        False, "CUDA, without `torchrun`: whether `torch.compile` speeds up our architecture. It needs Triton"
    )
    value_weight: float = setting(1.0, "The weight of the value loss. The policy loss has weight 1", 0)
    ownership_weight: float = setting(3.5, "The weight of the loss on who owns each point at the end", 0)
    margin_weight: float = setting(1.0, "The weight of the loss on the lead, where a game was counted", 0)
    reply_weight: float = setting(0.15, "The weight of the loss on the opponent's next move", 0)

    def loss_weights(self) -> dict[str, float]:
        return {
            "policy": 1.0,
            "reply": self.reply_weight,
            "value": self.value_weight,
            "ownership": self.ownership_weight,
            "margin": self.margin_weight,
            "doubt": 1.0,  # Only its own head learns from it, so the weight makes no difference.
        }


class Learner:
    """Trains `network`. What plays, and `Result` chooses from, is `averaged`, its moving average (Polyak, 1992)."""

    def __init__(self, network: Network, config: LearnerConfig, device: str, precision: str = "auto") -> None:
        distributed.check_batch_size(config.batch_size)
        self.config, self.device = config, distributed.own_device(device)
        self.steps = self.samples_seen = 0
        self.earlier_samples = network.experience.samples  # from its runs before this one
        self._bf16 = precision != "float32" and network.is_built_in and has_fast_bf16(self.device)
        self._recent: list[Measures] = []
        self._rate = 0.0  # of the last step
        self._threads = ThreadTuner({torch.get_num_threads()})
        self._graphs = CudaGraphs(self._descend, self.device)
        if self.device.type != "cpu":
            check_gradient(network, self.device)
        self._take_on(network)
        keep_freed_memory()

    def step(self, samples: Samples, progress: float) -> None:
        """One gradient step. `progress` runs from 0 to 1 over the run, and sets the learning rates."""
        self.steps += 1
        self.samples_seen += len(samples.planes) * distributed.world_size()
        age = self.steps - self._first_step  # of this network
        self._choose_statistics(progress)

        rate = self._rate = self._rate_at(age, progress)
        with self._threads.timing_step(work=samples.ownership.size):
            if self._uses_graphs:
                measures = self._graphs(samples, rate)  # It replays a recording of `_descend`.
            else:
                measures = self._descend(Targets(*(torch.from_numpy(each).to(self.device) for each in samples)), rate)
        self._recent.append(measures)
        if self.steps % _REFRESH_STEPS == 1:
            self._muon.refresh()

        # Move `averaged` towards the new weights. Early ones are soon outdated, so the average starts short.
        torch._foreach_lerp_(self._averaged_tensors, self._tensors, 1 / min(self.config.average_steps, 1 + age / 10))

    def _descend(self, targets: Targets, rate: float | Tensor) -> Measures:
        """Forward, loss, backward and update, at this share of the full learning rates."""
        config, network = self.config, self.network
        arithmetic = torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16)
        with arithmetic, reporting_errors(network.config.architecture):
            outputs = self._forward(as_float_planes(targets.planes))

        losses, weights = head_losses(outputs, targets, network.heads), config.loss_weights()
        extra = extra_losses(network, outputs, targets)  # a user's own
        total = torch.stack([*(weights[name] * loss for name, loss in losses.items()), *extra.values()]).sum()

        network.module.zero_grad()
        total.backward()
        if self._ties:
            self._ties.share_gradients()
        norm = nn.utils.get_total_norm([each.grad for each in network.module.parameters() if each.grad is not None])

        for group in self._muon.param_groups:
            group.update(lr=rate * config.muon_rate, weight_decay=_WEIGHT_DECAY)
        self._adam.param_groups[0]["lr"] = rate * config.adam_rate
        self._muon.step()
        self._adam.step()
        return measure(outputs, targets, losses | extra) | {"gradient/norm": torch.stack([norm, torch.ones_like(norm)])}

    def _rate_at(self, age: int, progress: float) -> float:
        """The share of the full learning rates. They warm up, stay level, and then fall linearly.

        Large steps undo what a network knows, and a run can make up for that only if it is about as long as the
        network's earlier ones. So with `--init`, they also rise as the square root of the samples.
        """
        rate = min(age / _WARMUP_STEPS, 1, max(_FINAL_RATE, (1 - progress) / self.config.decay_share))
        return rate * min(1, self.samples_seen / max(1, self.config.warmup_share * self.earlier_samples)) ** 0.5

    def change(self, config: LearnerConfig, network: NetworkConfig) -> None:
        """Go on with other settings, and perhaps a larger network, which at first computes what `averaged` does."""
        distributed.check_batch_size(config.batch_size)
        self.config = config
        self._graphs.clear()
        if network != self.network.config:
            grown = self.averaged.adapted(self.network.game, network)
            grown.mixed_sizes = self.network.mixed_sizes
            if self._ties:
                WeightTies(grown, self._ties.spacing).tie()
            self._take_on(grown)

    def _take_on(self, network: Network) -> None:
        """Start to train this network, with new optimisers."""
        self.network, module, self._first_step = network, network.move_to(self.device).module.train(), self.steps
        self._ties = ties_of(network) if self.config.tie_weights else None
        self.averaged, self._fixed_statistics = network.copy(), False
        self.averaged.module.eval()
        self._forward = distributed.data_parallel(module, network.is_built_in)  # Without torchrun, it is the module.
        kernels = {each.weight for each in module.modules() if isinstance(each, nn.Conv2d)}
        parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        self._muon = Muon([parameter for parameter in parameters if parameter in kernels])
        others = [parameter for parameter in parameters if parameter not in kernels]
        self._uses_graphs = self.device.type == "cuda" and network.is_built_in and distributed.world_size() == 1
        self._adam = torch.optim.Adam(
            [{"params": others}], betas=(0.9, 0.99), foreach=True, capturable=self._uses_graphs
        )
        if self._uses_graphs and self.config.compile:
            compile_blocks(module)
        self._averaged_tensors, self._tensors = (
            [tensor for tensor in each.state_dict().values() if tensor.is_floating_point() and tensor.isfinite().all()]
            for each in (self.averaged.module, module)
        )

    def use_threads(self, most: int, fixed: bool = False) -> None:
        """Unless they are `fixed`, a CPU takes fewer while that is faster."""
        counts = {most} if fixed else {most, max(1, most - 1), max(1, most // 2), 1}
        self._threads = ThreadTuner(counts if self.device.type == "cpu" else {1})

    def _choose_statistics(self, progress: float) -> None:
        """Batch normalisation uses each batch's own statistics, except in two cases where it keeps those that play.

        Fine-tuning keeps them throughout: those of a few games would spoil a good network even at a rate of 0.
        And each board size has its own, so a run on several ends with those of `averaged`, which cover them all.
        """
        network, module = self.network, self.network.module
        is_ending = bool(network.mixed_sizes) and network.is_built_in and progress >= _FIXED_STATISTICS_FROM
        fixed = is_ending or self.config.warmup_share * self.earlier_samples > 0
        if fixed == self._fixed_statistics:
            return
        if fixed:
            module.load_state_dict(dict(self.averaged.module.named_buffers()), strict=False)
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.train(not fixed)
        self._fixed_statistics = fixed
        self._graphs.clear()

    def recent_measures(self) -> dict[str, float]:
        """By their tags in TensorBoard: their means since the last call, and the last step's learning rates."""
        recent, self._recent = self._recent, []
        rates = {"learning_rate/muon": self.config.muon_rate, "learning_rate/adam": self.config.adam_rate}
        return means_of(recent) | {tag: self._rate * full for tag, full in rates.items()} if recent else {}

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
        return {
            "steps": self.steps,
            "samples_seen": self.samples_seen,
            "earlier_samples": self.earlier_samples,
            **parts,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps, self.samples_seen, self.earlier_samples = (
            state["steps"],
            state["samples_seen"],
            state["earlier_samples"],
        )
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
