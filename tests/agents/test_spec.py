"""What a name says about an agent, and what a loaded agent declares that it can do."""

import pytest
from helpers import play

from go_rl import load_agent, load_game
from go_rl.agents.base import Agent, Analyser, Tracer
from go_rl.agents.spec import parse_agent
from go_rl.agents.time_manager import Clock


class Bare:
    def __init__(self, game):
        pass

    def get_move(self, state, time_limit):
        return state.legal_actions()[0]


@pytest.mark.parametrize("rules", ["tromp-taylor", "chinese", "japanese"])
@pytest.mark.parametrize(
    ("name", "abilities"),
    [
        ("random", ""),
        ("python:test_spec.Bare", ""),
        ("uct:playouts=10", "search"),
        ("alphabeta:depth=1", "search trace"),
        ("puct:visits=2", "analyse"),
    ],
)
def test_an_agent_can_do_the_same_under_all_rules(name, abilities, rules):
    state = play("C3", f"go:size=5,rules={rules}")
    agent = load_agent(name, state.game, seed=0)
    assert isinstance(agent, Agent)
    assert [each for each in ("search", "trace", "analyse") if hasattr(agent, each)] == abilities.split()
    assert (isinstance(agent, Tracer), isinstance(agent, Analyser)) == ("trace" in abilities, "analyse" in abilities)
    agent.start_game(Clock(60, 1))
    moves = [agent.get_move(state)]
    if "search" in abilities:
        moves.append(agent.search(state, time_limit=60).line[0])
    if "trace" in abilities:
        moves.append(list(agent.trace(state))[-1].line[0])
    if "analyse" in abilities:
        moves.append(agent.move_from(list(agent.analyse(state))[-1]))
    assert set(moves) <= set(state.legal_actions())
    agent.close()


@pytest.mark.parametrize("name", ["puct:checkpoint=a.pt", "greedy:heuristic=learned,checkpoint=a.pt,trust=false"])
def test_trust_is_added_to_a_name_with_a_checkpoint(name):
    """Stored tournaments know such an entrant by the longer name."""
    assert parse_agent(name, trust=True) == parse_agent(f"{name},trust=true")
    assert not parse_agent(name).options.trust


@pytest.mark.parametrize("name", ["puct", "random", "gtp:engine checkpoint=a.pt", "python:checkpoint=a.py:Agent"])
def test_trust_leaves_other_names_alone(name):
    assert parse_agent(name, trust=True) == parse_agent(name)


def test_a_spec_knows_its_game_and_its_files(checkpoint, tmp_path):
    (book := tmp_path / "book.json").write_text("{}")
    options = parse_agent(f"best:book={book},checkpoint={checkpoint}").options
    assert (options.native_game().size, list(options.read_files())) == (5, [checkpoint, book])
    assert (parse_agent("uct").options.native_game(), parse_agent("best").options.read_files()) == (load_game(), {})
