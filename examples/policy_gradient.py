"""REINFORCE (Williams, 1992) by self-play on the batched game, without search. A learned value is its baseline.

python examples/policy_gradient.py [MINUTES] [GAME]
"""

import sys
import time

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import go_rl

minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 5
game = go_rl.load_game(sys.argv[2] if len(sys.argv) > 2 else "go:size=7,komi=8.5")
torch.manual_seed(0)
torch.set_num_threads(1)  # More do not help so small a network.

GAMES = 32  # for each gradient step
ENTROPY_WEIGHT = 0.01  # This keeps the policy exploring.

net = nn.Sequential(
    *(nn.Conv2d(len(game.initial_state().observe()), 32, 3, padding=1), nn.ReLU()),
    *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
    *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
    nn.Conv2d(32, 3, 1),  # at each point: its logit, and its parts of the pass's logit and of the value
).to(memory_format=torch.channels_last)
optimiser = torch.optim.Adam(net.parameters(), lr=0.003)


def forward(planes, legal):
    """From [B, P, S, S] planes to a distribution over the legal moves, and values for the player to move, [B]."""
    points, passing, value = net(torch.from_numpy(planes)).flatten(2).unbind(dim=1)
    logits = torch.cat([points, passing.mean(dim=1, keepdim=True)], dim=1)[:, : game.num_actions]
    return Categorical(logits=logits.masked_fill(~torch.from_numpy(legal), -1e4)), value.mean(dim=1).tanh()


@torch.no_grad()
def play_games():
    """For each move that was made: the planes, the legal moves, the action, and the result for its player."""
    batch, turns = game.batch(GAMES), []
    while not batch.done.all() and len(turns) < 4 * game.size**2:  # An endless game counts as a draw.
        live = np.flatnonzero(~batch.done)
        planes, legal, actions = batch.observe()[live], batch.legal_mask()[live], np.zeros(GAMES, int)
        actions[live] = forward(planes, legal)[0].sample().numpy()
        turns.append((planes, legal, actions[live], live, 1 - 2 * batch.to_play[live]))
        batch.step(actions)
    planes, legal, actions, games, signs = map(np.concatenate, zip(*turns, strict=True))
    return planes, legal, torch.from_numpy(actions), torch.from_numpy(batch.payoffs()[games] * signs).float()


steps, started = 0, time.process_time()
while not steps or time.process_time() - started < 60 * minutes:
    planes, legal, actions, results = play_games()
    policy, value = forward(planes, legal)
    advantages, entropy = results - value.detach(), policy.entropy().mean()
    loss = -(advantages * policy.log_prob(actions)).mean() - ENTROPY_WEIGHT * entropy
    optimiser.zero_grad()
    (loss + 0.5 * (value - results).square().mean()).backward()
    optimiser.step()
    steps += 1
    if steps % 100 == 0:
        print(f"{steps * GAMES} games: {len(actions) / GAMES:.0f} moves each, entropy {entropy.item():.2f}")


@torch.no_grad()
def evaluator(batch):
    policy, value = forward(batch.observe(), batch.legal_mask())
    return policy.probs, value


print(f"Learned from {steps * GAMES} games.")
learned = go_rl.load_agent("policy", game, evaluator=evaluator)
for opponent in ("random", "greedy", "rave:playouts=300"):
    games = 100 if minutes >= 1 else 2
    results = go_rl.play_tournament(
        {"learned": learned, opponent: opponent}, game=game, games=games, opening="random:2"
    )
    print(f"Against {opponent}: {results.tally()}")
