"""`best`: how it ends a game, keeps time, and uses its tree, threads and book."""

import threading

import pytest
from helpers import WALLS, WorkClock, diagram, play

from go_rl import load_agent, load_game
from go_rl.agents import neural
from go_rl.agents.base import Resignation
from go_rl.agents.book import SHIPPED_BOOK, load_book
from go_rl.agents.networks import load_network
from go_rl.agents.time_manager import Clock
from go_rl.games.tictactoe import TicTacToeBatch

GO = load_game()


@pytest.fixture(autouse=True)
def work_clock(monkeypatch):
    """Only the network takes time: a millisecond for each position."""
    clock, network = WorkClock(monkeypatch), load_network("", GO)
    network = network._replace(evaluator=clock.charging(network.evaluator, seconds=0.001))
    monkeypatch.setattr(neural, "load_network", lambda *_: network)
    return clock


def test_it_captures_dead_stones_before_passing_and_then_passes():
    agent, state = load_agent("best:seconds=0.2,threads=1", GO, seed=0), play(WALLS + " J1 H8 pass")
    assert state.score > 0
    for _ in range(30):
        state = state.play(agent.get_move(state))
        if state.is_terminal:
            break
        state = state.play(81)
    assert state.winner == 1


def test_it_passes_without_searching_when_that_wins(work_clock):
    agent, before = load_agent("best", GO), work_clock.now
    assert (agent.get_move(play("E5 pass")), work_clock.now) == (81, before)


@pytest.mark.parametrize("clock", [None, Clock(15, 1), Clock(1, 1)], ids=str)
@pytest.mark.parametrize("limit", [0, 0.05, 1])
def test_it_keeps_to_its_limit_and_uses_some_of_a_second(clock, limit, work_clock):
    agent, state = load_agent("best:book=none,pacing=false,threads=1", GO, seed=0), play("E5 C4")
    if clock:
        agent.start_game(clock)
    before = work_clock.now
    assert agent.get_move(state, limit) in state.legal_actions()
    assert 0.2 * (limit == 1) < work_clock.now - before < max(0.01, limit / (2 if clock else 1))


def test_it_resigns_only_if_allowed_to():
    lost = diagram(" ".join(["X.X.XXXXX", *["XXXXXXXXX"] * 5, "OOOOOOOOO", "OO.......", "OO......."]), 1, 7.5)
    assert load_agent("best", GO, seed=0).get_move(lost) in lost.legal_actions()
    with pytest.raises(Resignation):
        load_agent("best:resign=0.1", GO, seed=0).get_move(lost)


def test_it_shares_its_work_among_threads_and_leaves_none_running(monkeypatch):
    workers, network = set(), neural.load_network("", GO)

    def watched(planes):
        workers.add(threading.current_thread())
        return network.evaluator(planes)

    monkeypatch.setattr(neural, "load_network", lambda *_: network._replace(evaluator=watched))
    agent = load_agent("best:threads=2,book=none,pacing=false,seconds=1", GO, seed=0)
    agent.get_move(play("E5"))
    assert 2 <= len(workers) <= 3  # They stay from one batch to the next.
    assert [each for each in workers if each.is_alive()] == [threading.current_thread()]


def test_without_a_network_it_plays_by_rave_and_says_so_once(capsys):
    state = load_game("tictactoe:size=11").initial_state()  # No other test has had this warning.
    for _ in range(2):
        assert load_agent("best", state.game).get_move(state, 0) in state.legal_actions()
    assert capsys.readouterr().err.count("plays by RAVE") == 1


def test_without_a_network_it_searches_within_its_limit(work_clock, monkeypatch):
    state = load_game("tictactoe:size=5").initial_state()
    agent = load_agent("best", state.game, seed=0)
    monkeypatch.setattr(TicTacToeBatch, "scores", work_clock.charging(TicTacToeBatch.scores, seconds=0.001))
    assert agent.get_move(state, 0.05) in state.legal_actions()
    assert 0.025 < work_clock.now < 0.05


@pytest.mark.parametrize("reuse", [True, False])
def test_it_reuses_the_subtree_of_its_principal_variation(reuse):
    agent, state = (
        load_agent(f"best:book=none,pacing=false,threads=1,seconds=0.3,reuse={reuse}", GO, seed=0),
        play("E5 C4"),
    )
    *_, analysis = agent.analyse(state)
    move, reply = analysis.candidates[0].line[:2]
    assert (next(agent.analyse(state.play(move).play(reply))).visits > 0) == reuse


def test_it_plays_the_shipped_book_and_its_analysis_says_so(rng):
    agent, state, book = load_agent("best:seconds=0.1", GO), play("E5 C4"), load_book(SHIPPED_BOOK)
    *_, analysis = agent.analyse(state)
    assert agent.get_move(state) == analysis.candidates[0].action == book.move(state, rng)
    assert analysis.candidates[0].prior < 1
