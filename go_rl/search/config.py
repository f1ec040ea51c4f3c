"""The settings of the neural search."""

from dataclasses import dataclass, fields

from go_rl.common.settings import inherited, setting


@dataclass(frozen=True)
class SearchConfig:
    """The search in self-play."""

    rule: str = setting("gumbel", "How the root selects moves. Other nodes always use PUCT", choices=("gumbel", "puct"))
    simulations: int = setting(11, "Simulations for a fully searched move, after the root's own evaluation", 1, 100_000)
    exploration: float = setting(1.1, "c_puct, the weight of the prior in PUCT", 0)
    first_play_reduction: float = setting(
        0.2, "First-play urgency: an unvisited move is valued at its parent's mean utility minus this", 0
    )
    margin_weight: float = setting(0.15, "The share of the utility that is the margin rather than the value", 0, 1)
    value_weighting: float = setting(0.0, "Above 0, poorer moves count for less in a node's mean", 0, 10)
    policy_temperature: float = setting(1.0, "Above 1 it flattens the prior at every node", 0.5, 10)
    prior_temperature: float = setting(1.1, "Above 1 it flattens the root's prior, which varies the games", 0.1, 100)
    candidates: int = setting(6, "Gumbel: how many moves are sampled at the root for sequential halving", 1)
    value_scale: float = setting(1.2, "Gumbel: c_scale of the Q transform. If it is too low, the policy stays flat", 0)
    noise_share: float = setting(0.25, "PUCT: the share of the root's prior that is Dirichlet noise", 0, 1)
    noise_concentration: float = setting(10.0, "PUCT: the noise's alpha times the number of moves", 0.01)


@dataclass(frozen=True, kw_only=True)
class PlayingConstants:
    """The search for playing as well as possible, rather than for making training targets."""

    exploration: float = inherited(SearchConfig, "exploration", 1.1)
    first_play_reduction: float = inherited(SearchConfig, "first_play_reduction", 0.1)
    margin_weight: float = setting(0.2, "The share of the utility that is the margin rather than the value", 0.01, 1)
    value_weighting: float = inherited(SearchConfig, "value_weighting", 0.5)
    policy_temperature: float = inherited(SearchConfig, "policy_temperature", 1.25)
    prior_temperature: float = inherited(SearchConfig, "prior_temperature", 1.1)

    def search_config(self, visits: int) -> SearchConfig:
        constants = {each.name: getattr(self, each.name) for each in fields(PlayingConstants)}
        return SearchConfig(rule="puct", simulations=visits, noise_share=0.0, **constants)


TUNED = PlayingConstants()
