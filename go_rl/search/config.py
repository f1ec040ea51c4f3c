"""The settings of the neural search."""

from dataclasses import dataclass, fields

from go_rl.common.settings import inherited, internal, setting


@dataclass(frozen=True)
class SearchConfig:
    """The search in self-play."""

    rule: str = setting("gumbel", "How the root selects moves. Other nodes always use PUCT", choices=("gumbel", "puct"))
    simulations: int = setting(11, "Simulations for a fully searched move, after the root's own evaluation", 1, 100_000)
    exploration: float = setting(1.1, "c_puct, the weight of the prior in PUCT", 0)
    margin_weight: float = setting(0.15, "The share of the utility that is the margin rather than the value", 0, 1)
    prior_temperature: float = setting(1.05, "Above 1 it flattens the root's prior, which varies the games", 0.1, 100)
    candidates: int = setting(6, "Gumbel: how many moves are sampled at the root for sequential halving", 1)
    value_scale: float = setting(0.7, "Gumbel: c_scale of the Q transform. If it is too low, the policy stays flat", 0)
    move_noise: float = setting(1.0, "Gumbel: the share of the noise that still counts among the candidates", 0, 1)

    # `PlayingConstants` explains the first six, and changes all but the last.
    first_play_reduction: float = internal(0.2)
    value_weighting: float = internal(0.0)
    doubt_weighting: float = internal(0.0)
    own_weight: float = internal(1.0)
    policy_temperature: float = internal(1.0)
    caution: float = internal(1.0)
    reads_passes: bool = internal(False)  # Do the rules say when a pass loses to a pass? Self-play has to learn that.
    noise_share: float = internal(0.25)  # of the root's prior under PUCT that is Dirichlet noise
    noise_concentration: float = internal(10.0)  # that noise's alpha times the number of moves


@dataclass(frozen=True, kw_only=True)
class PlayingConstants:
    """The search for playing as well as possible, rather than for making training targets."""

    exploration: float = inherited(SearchConfig, "exploration", 1.1)
    first_play_reduction: float = setting(
        0.14, "First-play urgency: an unvisited move is valued at its parent's mean utility minus this", 0
    )
    margin_weight: float = inherited(SearchConfig, "margin_weight", 0.2)
    value_weighting: float = setting(1.0, "Above 0, poorer moves count for less in a node's mean", 0, 10)
    doubt_weighting: float = setting(1.3, "Above 0, so do the values that the network doubts", 0, 4)
    own_weight: float = setting(0.55, "How much a node's own evaluation counts, beside those below it", 0, 10)
    policy_temperature: float = setting(1.25, "Above 1 it flattens the prior at every node", 0.5, 10)
    prior_temperature: float = inherited(SearchConfig, "prior_temperature", 1.2)
    caution: float = setting(0.45, "How far the move to play is chosen by its visits rather than its Q", 0)

    def search_config(self, visits: int) -> SearchConfig:
        constants = {each.name: getattr(self, each.name) for each in fields(PlayingConstants)}
        return SearchConfig(rule="puct", simulations=visits, reads_passes=True, noise_share=0.0, **constants)


TUNED = PlayingConstants()
