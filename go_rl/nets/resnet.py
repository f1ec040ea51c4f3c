"""Our own architecture: a small residual tower, as in AlphaGo Zero (Silver et al., 2017).

Global pooling and the ownership and reply heads follow KataGo (Wu, 2019). As in SAI (Morandin et al., 2019), one
distribution of the final margin gives both the lead and the value, at any komi.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from go_rl.games import Game, Go
from go_rl.games.base import KOMI_UNIT, Encoder

# Its outputs besides the three heads. The underscores keep them apart from the keys of users' modules.
REPLY = "_reply"  # [B, A]: logits of the opponent's next move, an auxiliary target that search does not use
LEAD = "_lead"  # [B] in points: the median of the final margin, komi included
DOUBT = "_doubt"  # [B]: how wrong the value may be, on a log scale, by which search weights its evaluations
LOGITS_OF = {"value": "_value_logits", "ownership": "_ownership_logits"}  # the log odds behind those heads


def layout_for(device: torch.device) -> torch.memory_format:
    """Channels last is the fastest, but on Apple's GPUs torch 2.13 gets its batch normalisation's gradient wrong."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def _convolution(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """A residual block. A pooling block also adds a function of the whole board's mean to every point."""

    def __init__(self, channels: int, pooling: bool) -> None:
        super().__init__()
        self.first, self.second = _convolution(channels, channels), _convolution(channels, channels)
        self.broadcast = nn.Conv2d(channels, channels, 1) if pooling else None

    def forward(self, features: Tensor) -> Tensor:
        inner = self.first(features).relu_()
        # Pooling comes first. Otherwise `inner`'s gradient would take pooling's layout, which costs 7% of a step.
        pooled = self.broadcast(nn.functional.adaptive_avg_pool2d(inner, 1)) if self.broadcast else None
        outer = self.second(inner).add_(features)  # In place, since memory's speed limits a small network.
        if pooled is not None:
            outer += pooled
        return outer.relu_()


class ResNet(nn.Module):
    """`resnet-v4`."""

    outcome_terms, has_doubts = 4, True

    def __init__(self, game: Game, encoder: Encoder, blocks: int, channels: int) -> None:
        super().__init__()
        self.passes, self.channels = game.num_actions - game.size**2, channels
        self.has_komi = encoder.has_komi
        self.trunk = nn.Sequential(
            _convolution(encoder.planes, channels),
            nn.ReLU(inplace=True),
            *(Block(channels, pooling=index % 3 == 1) for index in range(blocks)),
            _convolution(channels, channels, kernel=1),
            nn.ReLU(inplace=True),
        )
        self.point_head = nn.Linear(channels, 3)  # at each point: the logits of the move, the reply and ownership
        self.board_head = nn.Sequential(
            nn.Linear(channels, 2 * channels),
            nn.ReLU(),
            nn.Linear(2 * channels, 2 + self.outcome_terms),  # First come a pass, and a pass in reply.
        )
        self.doubt_head = nn.Linear(channels, 1) if self.has_doubts else None
        for name, parameter in self.named_parameters():
            if name.startswith("doubt_head"):  # Search ignores doubts below 0, so it has no say until it has learned.
                nn.init.zeros_(parameter)
            if name.endswith("1.bias"):  # of a batch normalisation
                nn.init.normal_(parameter, std=0.01)
            if name.endswith("second.1.weight"):  # Each block starts close to the identity.
                nn.init.constant_(parameter, 0.3)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> dict[str, Tensor]:
        """From float [B, P, S, S] observations, of a board of any size."""
        size, channels, head = planes.shape[-1], self.channels, self.point_head
        planes, extra_komi = self.with_usual_komi(planes)
        layout = layout_for(planes.device)
        features = self.trunk(planes.contiguous(memory_format=layout))
        if features.requires_grad and layout != torch.channels_last:  # The heads would send back that layout.
            features.register_hook(Tensor.contiguous)
        features = features.permute(0, 2, 3, 1).reshape(-1, channels)  # [B * S * S, channels]
        # [3, B, S * S]: `point_head`, transposed so that each head's outputs are contiguous. It saves 5% of the time.
        points = torch.addmm(head.bias[:, None], head.weight, features.T).float().view(3, -1, size * size)
        means = features.view(-1, size * size, channels).mean(dim=1)
        board = self.board_head(means).float()
        logits = torch.cat([points[0], board[:, : self.passes]], dim=1)
        replies = torch.cat([points[1], board[:, 1 : 1 + self.passes]], dim=1)
        ownership = torch.tanh(points[2] / 2)
        leads, value_logits = self.outcome(ownership.sum(dim=1), board[:, 2:], extra_komi, size)
        values = torch.tanh(value_logits / 2)
        outputs = {
            "policy": logits,
            "value": values,
            "ownership": ownership,
            REPLY: replies,
            LEAD: leads,
            LOGITS_OF["value"]: value_logits,
            LOGITS_OF["ownership"]: points[2],
        }
        if self.doubt_head is not None:
            # A value near -1 or 1 has less room to be wrong. The trunk learns nothing here.
            outputs[DOUBT] = self.doubt_head(means.detach()).float()[:, 0] - values.detach() ** 2
        return outputs

    def with_usual_komi(self, planes: Tensor) -> tuple[Tensor, Tensor | float]:
        """The planes with a komi of 7.5, and the [B] points that the real one gives the player to move beyond that.

        The trunk sees only who gets komi, and the rest is added exactly. So a game at one komi teaches every other.
        """
        if not self.has_komi:
            return planes, 0.0
        komi = planes[:, -1:]
        usual = torch.where(komi > 0, 1, -1).to(planes.dtype) * (Go.komi / KOMI_UNIT)
        return torch.cat([planes[:, :-1], usual], dim=1), KOMI_UNIT * (komi[:, 0, 0, 0] - usual[:, 0, 0, 0]).float()

    def outcome(self, count: Tensor, terms: Tensor, extra_komi: Tensor | float, size: int) -> tuple[Tensor, Tensor]:
        """The lead and the log odds of winning, both [B], from a logistic distribution of the final margin.

        A game has one winner but many points, so ownership is learned long before the winner. The median therefore
        mixes the [B] `count` of expected ownership with the head's own guess, by weights among its [B, 4] `terms`.
        """
        offset, guess = terms[:, 0], terms[:, 2]
        count_weight, guess_weight = softplus(terms[:, 1] + 1), softplus(terms[:, 3] + 1)
        spread = size / (count_weight + guess_weight)  # in points
        median = spread * (count_weight * (count / size + offset) + guess) + extra_komi
        return median, median / spread

    @torch.no_grad()
    def grow_from(self, smaller: "ResNet") -> None:
        """Take on the function of a network with fewer blocks or channels, as in Net2Net (Chen et al., 2016).

        New channels keep their random inputs, but nothing old reads them yet. New blocks start as the identity.
        """
        old_layers, new_layers = list(smaller.trunk), list(self.trunk)
        pairs = [*zip(old_layers[:-2], new_layers, strict=False), (old_layers[-2], new_layers[-2])]
        for old_layer, new_layer in [
            *pairs,
            (smaller.point_head, self.point_head),
            (smaller.board_head, self.board_head),
            *([(smaller.doubt_head, self.doubt_head)] if smaller.doubt_head and self.doubt_head else []),
        ]:
            for old, new in zip(old_layer.state_dict().values(), new_layer.state_dict().values(), strict=True):
                if new.ndim:
                    new[: len(old)] = 0
                new[tuple(map(slice, old.shape))] = old
        for block in new_layers[len(old_layers) - 2 : -2]:
            assert isinstance(block, Block)
            for parameter in [
                *block.second[1].parameters(),
                *(block.broadcast.parameters() if block.broadcast else ()),
            ]:
                parameter.zero_()


class ThirdResNet(ResNet):
    """`resnet-v3`, which trusts all its values alike."""

    has_doubts = False


class SecondResNet(ThirdResNet):
    """`resnet-v2`. Its trunk sees the komi, and its value has a term that its lead lacks, so the two can disagree."""

    outcome_terms, lead_scale = 3, 1.0

    def with_usual_komi(self, planes: Tensor) -> tuple[Tensor, float]:
        return planes, 0.0

    def outcome(self, count: Tensor, terms: Tensor, extra_komi: Tensor | float, size: int) -> tuple[Tensor, Tensor]:
        lead = count + size * terms[:, 0]
        return self.lead_scale * lead, lead / size * softplus(terms[:, 1] + 1) + terms[:, 2]


class FirstResNet(SecondResNet):
    """`resnet-v1`, which learned its lead on another scale."""

    lead_scale = 0.75
