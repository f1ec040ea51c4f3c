"""Our own architecture, in two versions: a small residual tower, as in AlphaGo Zero (Silver et al., 2017).

Global pooling and the ownership, margin and reply heads follow KataGo (Wu, 2019).
"""

import torch
from torch import Tensor, nn

from go_rl.games import Game
from go_rl.games.base import MARGIN_SCALE

# Its outputs besides the three heads. The underscores keep them apart from the keys of users' modules.
REPLY = "_reply"  # [B, A]: logits of the opponent's next move, an auxiliary target that search does not use
MARGIN = "_margin"  # [B] in [-1, 1]: the expected lead, squashed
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
        outer = self.second(inner).add_(features)  # In place, since memory's speed limits a small network.
        if self.broadcast is not None:
            outer += self.broadcast(nn.functional.adaptive_avg_pool2d(inner, 1))
        return outer.relu_()


class ResNet(nn.Module):
    """`resnet-v2`."""

    margin_scale = MARGIN_SCALE

    def __init__(self, game: Game, planes: int, blocks: int, channels: int) -> None:
        super().__init__()
        self.passes, self.channels = game.num_actions - game.size**2, channels
        self.trunk = nn.Sequential(
            _convolution(planes, channels),
            nn.ReLU(inplace=True),
            *(Block(channels, pooling=index % 3 == 1) for index in range(blocks)),
            _convolution(channels, channels, kernel=1),
            nn.ReLU(inplace=True),
        )
        self.point_head = nn.Linear(channels, 3)  # at each point: the logits of the move, the reply and ownership
        self.board_head = nn.Sequential(
            nn.Linear(channels, 2 * channels),
            nn.ReLU(),
            nn.Linear(2 * channels, 5),  # pass, pass in reply, and three terms of the value
        )
        for name, parameter in self.named_parameters():
            if name.endswith("1.bias"):  # of a batch normalisation
                nn.init.normal_(parameter, std=0.01)
            if name.endswith("second.1.weight"):  # Each block starts close to the identity.
                nn.init.constant_(parameter, 0.3)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> dict[str, Tensor]:
        """From float [B, P, S, S] observations, of a board of any size."""
        size, channels, head = planes.shape[-1], self.channels, self.point_head
        layout = layout_for(planes.device)
        features = self.trunk(planes.contiguous(memory_format=layout))
        if features.requires_grad and layout != torch.channels_last:  # The heads would send back that layout.
            features.register_hook(Tensor.contiguous)
        features = features.permute(0, 2, 3, 1).reshape(-1, channels)  # [B * S * S, channels]
        # [3, B, S * S]: `point_head`, transposed so that each head's outputs are contiguous. It saves 5% of the time.
        points = torch.addmm(head.bias[:, None], head.weight, features.T).float().view(3, -1, size * size)
        board = self.board_head(features.view(-1, size * size, channels).mean(dim=1)).float()  # [B, 5]
        logits = torch.cat([points[0], board[:, : self.passes]], dim=1)
        replies = torch.cat([points[1], board[:, 1 : 1 + self.passes]], dim=1)
        # A game has one winner but many points, so ownership is learned long before value. The value and the
        # margin therefore start from the count of expected ownership, and the head only corrects it.
        offset, sharpness, correction = board[:, 2], board[:, 3], board[:, 4]
        ownership = torch.tanh(points[2] / 2)
        lead = ownership.sum(dim=1) / size + offset  # [B], in points divided by S
        value_logits = lead * nn.functional.softplus(sharpness + 1) + correction
        return {
            "policy": logits,
            "value": torch.tanh(value_logits / 2),
            "ownership": ownership,
            REPLY: replies,
            MARGIN: torch.tanh(lead / self.margin_scale),
            LOGITS_OF["value"]: value_logits,
            LOGITS_OF["ownership"]: points[2],
        }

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


class FirstResNet(ResNet):
    """`resnet-v1`. Its margin has another scale than the target, which the offset of its lead has to make up for."""

    margin_scale = 2.0
