"""AlphaZero (Silver et al., 2018) with a network and a loop of your own: play with search, then learn what it found.

python examples/alphazero.py [MINUTES] [GAME]
"""

import sys
import time
from collections import deque

import torch
from torch import nn
from torch.utils.data import DataLoader

import go_rl

minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 5
game = go_rl.load_game(sys.argv[2] if len(sys.argv) > 2 else "go:size=7,komi=8.5")
torch.manual_seed(0)
torch.set_num_threads(1)  # More do not help so small a network.


class Net(nn.Module):
    def __init__(self, planes, width=32):
        super().__init__()
        self.stem = nn.Conv2d(planes, width, 3, padding=1)
        self.layers = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(3))
        self.points = nn.Conv2d(width, 1, 1)
        self.board = nn.Linear(width, 2)  # the logit of a pass, and the value

    def forward(self, planes, legal):
        """From [B, P, S, S] planes to log-probabilities, [B, actions], and values for the player to move, [B]."""
        features = self.stem(planes).relu()
        for layer in self.layers:
            features = features + layer(features).relu()
        board = self.board(features.mean(dim=(2, 3)))
        logits = torch.cat([self.points(features).flatten(1), board[:, :1]], dim=1)[:, : game.num_actions]
        return logits.masked_fill(~legal, -1e4).log_softmax(dim=1), board[:, 1].tanh()


net = Net(len(game.initial_state().observe())).to(memory_format=torch.channels_last)
optimiser = torch.optim.AdamW(net.parameters(), lr=0.002)


@torch.no_grad()
def evaluator(batch):
    """All that the search needs: probabilities and values for a batch of positions."""
    log_policy, value = net(torch.from_numpy(batch.observe()), torch.from_numpy(batch.legal_mask()))
    return log_policy.exp(), value


replay, played, started = deque(maxlen=192), 0, time.process_time()
while not played or time.process_time() - started < 60 * minutes:
    replay.extend(go_rl.self_play(evaluator, game, games=64, seed=played, settings={"search.simulations": 11}))
    played, losses = played + 64, []
    for batch in DataLoader(go_rl.PositionDataset(replay), batch_size=128, shuffle=True):
        log_policy, value = net(batch["planes"], batch["legal"])
        policy_loss = -(batch["policy"] * log_policy).sum(dim=1).mean()
        value_loss = (value - batch["value"]).square().mean()
        optimiser.zero_grad()
        (policy_loss + value_loss).backward()
        optimiser.step()
        losses.append([policy_loss.item(), value_loss.item()])
    print("{} games: policy loss {:.2f}, value loss {:.2f}".format(played, *torch.tensor(losses).mean(dim=0)))

learned = go_rl.load_agent("puct:visits=32", game, seed=0, evaluator=evaluator)
for opponent in ("random", "greedy", "rave:playouts=300"):
    games = 100 if minutes >= 1 else 2
    results = go_rl.play_tournament(
        {"learned": learned, opponent: opponent}, game=game, games=games, opening="random:2"
    )
    print(f"Against {opponent}: {results.tally()}")
