"""A network: a torch module, ours or a user's, together with its game and its encoder.

A module is built as `Net(game, planes)`. From float [B, P, S, S] planes it computes a dict, for the player to move:

| Key       | Shape      | Meaning                              |
| --------- | ---------- | ------------------------------------ |
| policy    | [B, A]     | logits                               |
| value     | [B]        | the expected result, in [-1, 1]      |
| ownership | [B, S * S] | each point's final owner, in [-1, 1] |

It needs a policy or a value, and may add keys of its own. docs/extending.md has examples.
"""

import copy
import dataclasses
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from go_rl.common.errors import InputError, unknown
from go_rl.common.plugins import in_own_folder, is_user_code, load_object, place_of, reporting_errors
from go_rl.common.settings import setting
from go_rl.games import Game
from go_rl.games.base import PLANE_UNIT
from go_rl.nets.encoders import NEWEST_ENCODER, first_positions, load_encoder
from go_rl.nets.resnet import DOUBT, LEAD, FirstResNet, ResNet, SecondResNet, ThirdResNet, layout_for

# Checkpoints name these, so what an entry computes never changes. A better network gets a new entry.
ARCHITECTURES = {"resnet-v1": FirstResNet, "resnet-v2": SecondResNet, "resnet-v3": ThirdResNet, "resnet-v4": ResNet}
NEWEST_ARCHITECTURE = "resnet-v4"
HEADS = ("policy", "value", "ownership")


@dataclass(frozen=True)
class NetworkConfig:
    """The network. `blocks` and `channels` apply to our own architecture only."""

    blocks: int = setting(3, "Residual blocks. Every third one, from the second, also pools the whole board", 1, 64)
    channels: int = setting(32, "The width of each block", 4, 512)
    policy: bool = setting(True, "Whether to learn moves as well as values")
    architecture: str = setting(
        NEWEST_ARCHITECTURE, "Ours, or [your own module](extending.md) as `python:FILE.py:CLASS`"
    )
    encoder: str = setting(NEWEST_ENCODER, "Our input planes, or your own as `python:FILE.py:FUNCTION`")

    @property
    def user_code(self) -> dict[str, str]:
        """The settings that name a user's code."""
        return {key: getattr(self, key) for key in ("architecture", "encoder") if is_user_code(getattr(self, key))}

    def newest(self) -> "NetworkConfig":
        """With the newest versions of our own parts. A user's module keeps the planes that it has learned."""
        if "architecture" in self.user_code:
            return self
        encoder = self.user_code.get("encoder", NEWEST_ENCODER)
        return dataclasses.replace(self, architecture=NEWEST_ARCHITECTURE, encoder=encoder)

    def __str__(self) -> str:
        return (
            self.architecture.rpartition(":")[2]
            if is_user_code(self.architecture)
            else f"{self.blocks}x{self.channels}"
        )


class Experience(NamedTuple):
    """What a network has learned, over all its runs."""

    samples: int = 0
    games: np.ndarray | None = np.zeros(0, np.int32)  # the `Collection.marks` of its records; None if unknown


class Network:
    """Starts with random weights, in evaluation mode. Raises InputError if a user's part fails or has a wrong shape."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        self.game, self.config, self.encoder = game, config, load_encoder(config.encoder, game)
        # Only for ours do we know that reduced precision and CUDA graphs are safe.
        self.is_built_in = not is_user_code(config.architecture)
        self.mixed_sizes: list[int] = []  # the boards that it learns or has learned beside its game's own
        self.experience = Experience()
        self.module = self._build().eval()
        outputs = self.try_out(game)
        self.heads = tuple(head for head in HEADS if head in outputs and (config.policy or head != "policy"))
        if not {"policy", "value"} & set(self.heads):
            raise self.fault('must return a dict with a "policy" or a "value"' if config.policy else 'has no "value"')

    def _build(self) -> nn.Module:
        name = self.config.architecture
        if self.is_built_in:
            if name not in ARCHITECTURES:
                raise unknown("architecture", name, [*ARCHITECTURES, "python:FILE.py:CLASS"])
            return ARCHITECTURES[name](self.game, self.encoder, self.config.blocks, self.config.channels)
        build = load_object(name)
        with reporting_errors(name), in_own_folder(name):
            module = build(self.game, self.encoder.planes)
        if not isinstance(module, nn.Module):
            raise InputError(f"{name} must be a torch.nn.Module{place_of(build)}")
        return module

    def try_out(self, game: Game) -> Mapping[str, Tensor]:
        """The module's outputs for a few positions, checked for their shapes and ranges."""
        positions = first_positions(game)
        with torch.no_grad(), reporting_errors(self.config.architecture):
            outputs = self.module(torch.from_numpy(self.encoder(positions)).to(self.device))
        if not isinstance(outputs, Mapping):
            raise self.fault(f'must return a dict with a "policy" or a "value", not a {type(outputs).__name__}')
        count = len(positions)
        for head, shape in {
            "policy": [count, game.num_actions],
            "value": [count],
            "ownership": [count, game.size**2],
        }.items():
            if head not in outputs:
                continue
            found = list(outputs[head].shape) if isinstance(outputs[head], Tensor) else type(outputs[head]).__name__
            if found != shape:
                raise self.fault(f'must return a "{head}" of shape {shape} for {count} positions, not {found}')
            if head != "policy" and outputs[head].abs().max() > 1:
                raise self.fault(f'must return a "{head}" from -1 to 1, as tanh does')
        return outputs

    def fault(self, complaint: str, method: str = "forward") -> InputError:
        """The error for a method of the module that returned something wrong."""
        return InputError(f"{self.config.architecture} {complaint}{place_of(getattr(self.module, method))}")

    @property
    def device(self) -> torch.device:
        return next(self.module.parameters(), torch.empty(0)).device

    def copy(self, device: torch.device | str | None = None) -> Self:
        twin = copy.copy(self)
        twin.module = copy.deepcopy(self.module)
        return twin.move_to(device or self.device)

    def move_to(self, device: torch.device | str) -> Self:
        self.module.to(device)
        if self.is_built_in:
            self.module.to(memory_format=layout_for(self.device))  # type: ignore[call-overload]
        return self

    def on_board(self, game: Game) -> Self:
        """A view that shares this module, for a board that it `trains_on`."""
        view = copy.copy(self)
        view.game = game
        return view

    def is_finite(self) -> bool:
        """A user's buffers may be infinite on purpose, as attention masks are."""
        buffers = [each if self.is_built_in else each.masked_fill(each.isinf(), 0) for each in self.module.buffers()]
        return all(each.isfinite().all() for each in [*self.module.parameters(), *buffers])

    def checksum(self) -> int:
        """Of the weights' values. Torch's own counters miss a change through `.data`."""
        checksum = 0
        for tensor in self.module.state_dict().values():
            checksum = zlib.crc32(tensor.cpu().numpy().ravel("K"), checksum)
        return checksum

    def version(self) -> object:
        """It changes with the weights, the layers, their hooks and the device."""
        layers = [(id(each), *each._forward_hooks, *each._forward_pre_hooks) for each in self.module.modules()]
        return self.checksum(), layers, self.device

    def adapted(self, game: Game, config: NetworkConfig | None = None) -> "Network":
        """These weights for another board or komi. With more blocks or channels, it computes the same function.

        So it does in the `newest` architecture, apart from its lead, and its response to a komi other than 7.5.
        Raises InputError if the weights depend on the board's size, or if the config differs in any other way.
        """
        config, newest = config or self.config, self.config.newest()
        for key, old in dataclasses.asdict(self.config).items():
            new, can_grow = getattr(config, key), self.is_built_in and key in ("blocks", "channels")
            if new not in (old, getattr(newest, key)) and not (can_grow and new > old):
                raise InputError(f"network.{key} cannot become {new}: the network has {old}")
        with torch.random.fork_rng(devices=[]):  # Adapting a network must not disturb a seeded run.
            network = Network(game, config)
        network.experience = self.experience
        if config != self.config:
            assert isinstance(network.module, ResNet) and isinstance(self.module, ResNet)
            network.module.grow_from(self.module)
            return network
        try:
            network.module.load_state_dict(self.module.state_dict())
        except RuntimeError:
            raise InputError("the shapes of its weights depend on the board's size") from None
        return network

    def trains_on(self, game: Game) -> bool:
        """Can this very module learn from another board, while actors play there with its weights?"""
        try:
            self.try_out(game)
            self.adapted(game)
        except InputError:
            return False
        return True


def as_float_planes(planes: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """An encoder's [B, P, S, S] planes as a module's input."""
    return planes.to(dtype) if planes.is_floating_point() else planes.to(dtype).mul_(1 / PLANE_UNIT)


class InferenceView(nn.Module):
    """A network as every back end and export runs it: from an encoder's planes to a tuple of the outputs named.

    Besides the heads, there is "evaluation": a packed `Evaluation`, [B, A + 3]. A missing head gives zeros.
    """

    def __init__(self, network: Network, names: Sequence[str], dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.module, self._network, self._names, self._dtype = network.module, network, names, dtype

    def forward(self, planes: Tensor) -> tuple[Tensor, ...]:
        game, outputs = self._network.game, self.module(as_float_planes(planes, self._dtype))
        zeros = planes[:, 0, 0, :1].float() * 0  # [B, 1]

        def columns(key: str, width: int) -> Tensor:
            present = key in self._network.heads or (key in (LEAD, DOUBT) and key in outputs)
            if not present:
                return zeros.repeat(1, width)
            return (outputs[key] if outputs[key].ndim == 2 else outputs[key][:, None]).float()

        policy, value = columns("policy", game.num_actions), columns("value", 1).clamp(-1, 1)
        results: dict[str, Any] = {
            "policy": policy,
            "value": value[:, 0],
            "ownership": columns("ownership", game.size**2),
        }
        results["evaluation"] = torch.cat([policy, value, columns(LEAD, 1), columns(DOUBT, 1)], dim=1)
        return tuple(results[name] for name in self._names)
