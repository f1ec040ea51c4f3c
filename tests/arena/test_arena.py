import csv
import io
import itertools
import json
import math
import shlex
import shutil
import sys

import filelock
import numpy as np
import pytest
from helpers import ROOT, play

from go_rl import load_agent, load_game
from go_rl.agents.base import Resignation
from go_rl.agents.engine import GtpAgent
from go_rl.agents.spec import parse_agent
from go_rl.agents.time_manager import Clock
from go_rl.arena.entrants import read_entrants
from go_rl.arena.referee import LocalPlayer, play_game
from go_rl.arena.runners import RunnerPool
from go_rl.arena.statistics import Tally, elo_difference, fit_elo
from go_rl.arena.tournament import Interrupted, play_match, play_tournament
from go_rl.common.errors import InputError
from go_rl.records.sources import read_games

NAMES = ("first", "second")
FIRST_FORMAT = ROOT / "tests" / "formats" / "tournament-1"


class Always:
    def __init__(self, action):
        self.action = action

    def get_move(self, state, time_limit=None):
        if isinstance(self.action, BaseException):
            raise self.action
        return self.action


class Lowest:
    def __init__(self, game):
        self.turns = 0

    def get_move(self, state, time_limit=None):
        self.turns += 1
        assert self.turns == 1 + len(state.moves) // 2, "it remembers an earlier game"
        return state.legal_actions()[0]


def one_game(black, white, state=None, clock=None):
    state = state or play("")
    players = [LocalPlayer(entrant.spec, state.game) for entrant in read_entrants([black, white])]
    try:
        return play_game(players, NAMES, state, clock)
    finally:
        for player in players:
            player.close()


def moves(results):
    return [(record.names, record.moves.tolist()) for record in results.records]


def scripted_engine(on_genmove):
    answer = f"print('=', {on_genmove} if 'genmove' in line else '', '\\n', flush=True)"
    code = f"import os, sys\nfor line in sys.stdin: {answer}"
    return "gtp:" + shlex.join([sys.executable, "-c", code])


def test_two_agents_that_always_pass_share_the_games_and_white_wins_them_all():
    results = play_match(Always(81), Always(81), opening="none")
    summary = results.summary()
    assert (summary["wins"], summary["losses"], summary["distinct_games"]) == (10, 10, 1)
    assert [results.tally(name, colour=1) for name in ("Always", "Always (2)")] == [(10, 0, 0)] * 2
    assert "Most games are repeats" in str(results)


def test_a_draw_is_half_a_point_each():
    tally = play_match(Always(81), Always(81), game="go:komi=0", opening="none", games=1).tally()
    assert (tally, tally.share) == ((0, 1, 0), 0.5)


def test_the_interval_is_wilsons():
    assert Tally(80, 0, 20).interval == pytest.approx((0.7112, 0.8666), abs=1e-4)


def test_elo_for_two_has_a_closed_form():
    ratings, errors = fit_elo(np.array([[0, 74.5], [24.5, 0]]))  # 75 to 25 with the virtual draw
    assert ratings == pytest.approx(np.array([200, -200]) * math.log10(3))
    assert 2 * errors == pytest.approx([1.96 * 400 / math.log(10) / math.sqrt(100 * 0.75 * 0.25)] * 2)
    assert elo_difference(Tally(10, 0, 0))[0] == pytest.approx(400 * math.log10(21))


def test_elo_errors_cover_the_truth_95_times_in_100(rng):
    truth = np.array([-250, -100, 0, 50, 300])
    chances, covered = 1 / (1 + 10 ** ((truth[None, :] - truth[:, None]) / 400)), []
    for _ in range(200):
        wins = np.triu(rng.binomial(20, chances), 1)
        ratings, errors = fit_elo(wins + np.tril(20 - wins.T, -1))
        covered.append(abs(ratings - truth) < errors)
    assert 0.93 < np.mean(covered) < 0.975


def test_elo_is_finite_and_in_order_when_each_sweeps_all_below():
    ratings, errors = fit_elo(np.triu(np.full((30, 30), 10_000.0), 1))
    assert np.isfinite([ratings, errors]).all()
    assert (np.diff(ratings) < 0).all()


@pytest.mark.parametrize(
    ("answer", "ending", "reason"),
    [
        (40, "forfeit", "second forfeits: E5 is illegal: the point is occupied"),
        (-1, "forfeit", "not from 0 to 81"),
        (None, "forfeit", "returned NoneType"),
        (3.0, "forfeit", "returned float"),
        (SystemExit(0), "forfeit", "get_move failed with SystemExit"),
        (KeyError("\x1b[2J"), "forfeit", "get_move failed with KeyError"),
        (Resignation(), "resignation", ""),
    ],
)
def test_a_fault_loses_with_its_reason(answer, ending, reason):
    record = one_game(Always(40), Always(answer))
    assert record.result[:2] == (0, ending)
    assert reason in record.comment


def test_a_clock_loses_what_was_spent_and_gains_the_increment():
    class Spender:
        def __init__(self, seconds):
            self.seconds, self.told = seconds, []

        def begin(self, seed, clock):
            pass

        def move(self, state, time_left):
            self.told.append(time_left)
            return state.legal_actions()[0], self.seconds

    players = Spender(0.5), Spender(3)
    record = play_game(players, NAMES, play(""), Clock(5, 1))
    assert [player.told for player in players] == [[5, 5.5, 6], [5, 3, 1]]
    assert (record.result[:2], record.comment, len(record.moves)) == ((0, "time"), "second ran out of time", 5)


@pytest.mark.parametrize(
    ("on_genmove", "ending"), [("'resign'", "resignation"), ("sys.exit()", "forfeit"), ("'Z99'", "forfeit")]
)
def test_an_outside_engine_that_fails_loses(on_genmove, ending):
    assert one_game(scripted_engine(on_genmove), Always(81)).result[:2] == (1, ending)


def test_an_engine_is_started_once_unless_it_dies(tmp_path):
    log = tmp_path / "log"
    note = f"print(os.getpid(), file=open({str(log)!r}, 'a'), flush=True)"
    engine = scripted_engine(f"{note} or ('resign' if 'b' in line else os._exit(0))")
    player = LocalPlayer(parse_agent(engine), load_game())
    endings = [play_game([player, player], NAMES, play(moves), None).result.ending for moves in ("", "", "E5", "")]
    player.close()
    assert endings == ["resignation", "resignation", "forfeit", "resignation"]
    assert [len(list(same)) for _, same in itertools.groupby(log.read_text().split())] == [3, 1]


def test_deterministic_agents_get_paired_and_distinct_openings(go_rl, checkpoint, tmp_path):
    agent = f"policy:checkpoint={checkpoint}"
    arguments = ["match", agent, agent, "--game", "go:size=5", "--games", 6, "--sgf", tmp_path, "--json"]
    result = json.loads(go_rl(*arguments, "--opening", "random:3")[1])
    assert (result["wins"], result["losses"], result["distinct_games"]) == (3, 3, 3)
    assert json.loads(go_rl(*arguments)[1])["distinct_games"] == 1
    assert len(list(read_games([tmp_path]))) == 12  # The second match kept the games of the first.


def test_an_opening_may_fix_its_first_moves():
    records = play_match(Always(81), Always(81), opening="A1,random:2", games=6).records
    assert {record.moves[0, 1] for record in records} == {0}
    assert len({record.moves.tobytes() for record in records}) == 3


@pytest.mark.parametrize(
    ("rules", "result"), [("chinese", "B+77.5"), ("japanese", "B+77.5"), ("tromp-taylor", "B+80.5")]
)
def test_an_opening_may_be_a_handicap_also_when_it_is_resumed(tmp_path, rules, result):
    options = {"game": f"go:komi=0.5,rules={rules}", "opening": "handicap:3", "games": 1, "run": tmp_path}
    for _ in range(2):
        (record,) = play_tournament({"one": Always(81), "two": Always(81)}, **options).records
        assert (str(record.result), len(record.setup), record.moves[0, 0]) == (result, 3, 1)
    (saved,) = (each.record for each in read_games([tmp_path / "games"]))
    assert (saved.handicap, saved.rules, str(saved.result)) == (3, rules, result)


def test_agents_are_new_for_each_game_and_follow_the_seed():
    first, again, other = (play_match(Lowest, "random", game="tictactoe", seed=seed) for seed in (1, 1, 2))
    assert moves(first) == moves(again) != moves(other)
    assert (first.summary()["forfeits"], first.summary()["distinct_games"] > 10) == (0, True)


@pytest.mark.parametrize(
    ("kind", "met"), [({}, [4, 4, 4]), ({"gauntlet": True}, [4, 4, 0]), ({"ladder": True}, [4, 0, 4])], ids=str
)
def test_a_round_robin_pairs_everybody_a_gauntlet_the_first_and_a_ladder_neighbours(kind, met):
    agents = {"a": "random", "b": Lowest, "c": "random"}
    results = play_tournament(agents, game="tictactoe", games=4, **kind)
    assert [results.tally(*pair).games for pair in ("ab", "ac", "bc")] == met
    assert results.tally("b", "a", colour=0) == results.tally("a", "b", colour=1)[::-1]


def test_names_stay_text_in_a_spreadsheet_and_a_notebook(tmp_path):
    agents = {"=1+1": Always(-1), '<b>"Zoë",': Lowest, "\t@x\x1b": Lowest}
    results = play_tournament(agents, game="tictactoe", games=2, csv=tmp_path / "new" / "table.csv")
    with (tmp_path / "new" / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ['<b>"Zoë",', "'@x?", "'=1+1"]
    assert [(row["wins"], row["against =1+1"]) for row in rows] == [("3", "2.0"), ("3", "2.0"), ("0", "")]
    assert "<b>" not in results._repr_html_()
    assert "&lt;b&gt;" in results._repr_html_()


def test_submissions_are_named_after_their_folders(tmp_path):
    for folder in ("ann", "bo", "empty", "__pycache__"):
        (tmp_path / folder).mkdir()
    for folder in ("ann", "bo"):
        (tmp_path / folder / "agent.py").touch()
    ann, bo, every = (f"python:{tmp_path / folder / 'agent.py'}:Agent" for folder in ("ann", "bo", "*"))
    assert [entrant.name for entrant in read_entrants([every, "base=random"])] == ["ann", "bo", "empty", "base"]
    assert [entrant.name for entrant in read_entrants([ann, bo, "puct:visits=1"])] == ["ann", "bo", "puct:visits=1"]
    assert [entrant.name for entrant in read_entrants([ann])] == [ann]


def test_an_interrupted_tournament_resumes_and_takes_late_entries(tmp_path):
    class Tiring(Lowest):
        energy = 9

        def get_move(self, state, time_limit=None):
            Tiring.energy -= 1
            return super().get_move(state) if Tiring.energy else Always(KeyboardInterrupt()).get_move(state)

    options = {"game": "tictactoe", "games": 6}
    with pytest.raises(Interrupted) as stop:
        play_tournament([Tiring, "random"], run=tmp_path, **options)
    assert 0 < len(stop.value.results.records) < 6
    with (tmp_path / "tournament.jsonl").open("a") as file:
        file.write('{"black":0,"whi')  # as a kill may leave it
    resumed = play_tournament(["greedy", "random", Tiring], run=tmp_path, **options)
    assert sorted(moves(resumed)) == sorted(moves(play_tournament([Tiring, "random", "greedy"], **options)))
    assert len(list((tmp_path / "games").iterdir())) == 18  # None was played twice.


def test_stopping_early_counts_games_in_the_order_in_which_they_started(monkeypatch):
    def second_is_slow(pool, schedule, entrants):
        yield from in_order(pool, [schedule[0], *schedule[2:]], entrants)
        raise KeyboardInterrupt

    in_order = RunnerPool.play
    monkeypatch.setattr(RunnerPool, "play", second_is_slow)
    with pytest.raises(Interrupted) as stop:
        play_match("random", "random", game="tictactoe")
    assert len(stop.value.results.records) == 1


def test_a_first_tournament_still_resumes(go_rl, tmp_path):
    run = shutil.copytree(FIRST_FORMAT, tmp_path / "run")
    arguments = ["tournament", "random", "greedy", "--game", "go:size=3", "--run", run, "--json", "--games"]
    kept = json.loads(go_rl(*arguments, 2)[1])
    assert (kept["games"], kept["wins"], list((run / "games").iterdir())) == (2, 1, [])
    assert (json.loads(go_rl(*arguments, 3)[1])["games"], len(list((run / "games").iterdir()))) == (3, 1)


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (("", ""), "--clock 15+1", "has clock none, not 15+1"),
        (("", ""), "--seed 4", "has seed 0, not 4"),
        (("", ""), "--game go:size=4", "has game go:size=3"),
        (('"version":1', '"version":3'), "", "tournament format 3, newer than 2"),
        (('"moves"', "moves"), "", "line 4 of"),
    ],
)
def test_a_run_that_does_not_fit_is_refused_and_left_alone(change, flags, cause, go_rl, tmp_path):
    content = (FIRST_FORMAT / "tournament.jsonl").read_text().replace(*change)
    (tmp_path / "tournament.jsonl").write_text(content)
    code, _, errors = go_rl("tournament", "random", "greedy", "--game", "go:size=3", "--run", tmp_path, *flags.split())
    assert (code, cause in errors, (tmp_path / "tournament.jsonl").read_text()) == (1, True, content)


def test_a_busy_or_unrelated_folder_is_refused(tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="in use"):
        play_match("random", "random", run=tmp_path)
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="not empty"):
        play_match("random", "random", run=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("random", "two agents or more"),
        ("random random gredy", "did you mean 'greedy'"),
        ("random python:{tmp}/missing.py:Agent", "no such file"),
        ("random python:{tmp}/*/agent.py:Agent", "no folder in"),
        ("random random --opening E5,E5", "occupied"),
        ("random random --opening random", "expected none, random:N"),
        ("random random --opening handicap:1", "takes 2 to 9 stones"),
        ("random random --opening pass,pass", "ends the game"),
        ("random random --csv {tmp}", "is a folder"),
        ("random random --clock 1 --games 999 --jobs 999", "a core of its own"),
    ],
)
def test_a_mistake_is_an_error_before_any_game(arguments, cause, go_rl, tmp_path):
    words = [word.format(tmp=tmp_path) for word in arguments.split()]
    code, output, errors = go_rl("tournament", *words, "--run", tmp_path / "run")
    assert (code, output, errors.count("\n"), list(tmp_path.iterdir())) == (1, "", 1, [])
    assert cause in errors


def test_a_person_plays_in_this_process_and_may_leave(go_rl, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("b2\nresign\n"))
    code, output, errors = go_rl("match", "human", "random", "--game", "tictactoe", "--jobs", 2, "--json")
    assert (code, json.loads(output)["games"], json.loads(output)["losses"]) == (130, 1, 1)
    assert "wins by resignation" in errors


def test_the_shipped_network_captures_a_dead_stone_before_it_passes():
    state = play(" ".join(f"D{row} E{row}" for row in range(1, 10)) + " J1 pass")
    state = state.game.give_turn(state.play(81), 1)
    assert one_game(Always(81), "puct:visits=50", state).result[:2] == (1, "count")


def test_greedy_captures_and_alphabeta_sees_the_answer():
    game = load_game("go:size=5")
    assert load_agent("greedy", game).get_move(play("A2 A1", "go:size=5")) == game.action("B1")
    in_atari = play("C3 C2 A5 B3 A4 D3", "go:size=5")
    assert load_agent("alphabeta:depth=2", game).get_move(in_atari) == game.action("C4")


@pytest.mark.parametrize("name", ["random", "greedy", "alphabeta:depth=30", "policy", "puct:visits=20000"])
def test_with_no_time_an_agent_still_moves_but_not_after_the_end(name):
    agent = load_agent(name, load_game())
    assert agent.get_move(play("E5"), time_limit=0) in play("E5").legal_actions()
    with pytest.raises(InputError, match="over"):
        agent.get_move(play("pass pass"))


ENGINE_THAT_KEEPS_ITS_RULES = """
import pathlib, sys
for line in sys.stdin:
    if line.startswith("kata-set-rules"):
        pathlib.Path(sys.argv[1]).write_text(line.split()[1])
    print("= true\\n", flush=True)
"""


@pytest.mark.parametrize(
    ("game", "told"),
    [
        ("go", ("POSITIONAL", False, "AREA", "0", False)),
        ("go:rules=chinese", ("POSITIONAL", False, "AREA", "N", True)),
        ("go:rules=new-zealand", ("SITUATIONAL", True, "AREA", "0", True)),
    ],
)
def test_an_outside_katago_is_sent_the_referees_exact_rules(game, told, tmp_path):
    (script := tmp_path / "engine.py").write_text(ENGINE_THAT_KEEPS_ITS_RULES)
    GtpAgent(load_game(game), [sys.executable, str(script), str(tmp_path / "rules.json")]).close()
    rules = json.loads((tmp_path / "rules.json").read_text())
    assert tuple(rules[key] for key in ("ko", "suicide", "scoring", "whiteHandicapBonus", "friendlyPassOk")) == told
