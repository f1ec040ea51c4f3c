"""What release bcd3e74 offered to programs still works.

Every name here is frozen: a later release may add to them, and may not take any away.
"""

import contextlib
import functools
import http.server
import io
import json
import os
import re
import runpy
import shlex
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import torch

from go_rl import learn, load_agent, load_checkpoint, load_game

HERE = Path(__file__).resolve().parent
COMMAND = [sys.executable, "-m", "go_rl"]
PATIENCE = 300  # seconds; only a failing test waits that long

# Each value differs from the release's default.
SETTINGS = {
    "device": "cpu",
    "steps": 2,
    "validation_share": 0.1,
    "network.blocks": 1,
    "network.channels": 8,
    "network.policy": False,
    "data.min_rating": 1,
    "data.min_komi": -50.5,
    "data.max_komi": 50.5,
    "data.min_moves": 2,
    "data.max_moves": 500,
    "learner.batch_size": 16,
    "learner.muon_rate": 0.004,
    "learner.adam_rate": 0.001,
    "learner.weight_decay": 0.01,
    "learner.decay_share": 0.4,
    "learner.average_steps": 3,
    "learner.value_weight": 0.9,
    "learner.ownership_weight": 1.2,
    "learner.margin_weight": 0.8,
    "learner.reply_weight": 0.1,
    "search.rule": "puct",
    "search.simulations": 4,
    "search.exploration": 1.3,
    "search.first_play_reduction": 0.1,
    "search.margin_weight": 0.2,
    "search.prior_temperature": 1.2,
    "search.candidates": 3,
    "search.value_scale": 0.7,
    "search.noise_share": 0.3,
    "search.noise_concentration": 8.5,
    "selfplay.first_size": 3,
    "selfplay.small_share": 0.1,
    "selfplay.games": 4,
    "selfplay.threads": 2,
    "selfplay.decided_value": 0.8,
    "selfplay.decided_share": 0.3,
    "selfplay.quick_simulations": 2,
    "selfplay.sampled_moves": 2,
    "selfplay.varied_share": 0.4,
    "selfplay.random_moves": 1.5,
    "selfplay.komi_noise": 2.5,
    "selfplay.search_value_share": 0.6,
    "selfplay.search_value_decay": 0.7,
    "selfplay.reuse": 5.5,
    "selfplay.window_minimum": 100,
    "selfplay.window_share": 0.2,
    "selfplay.window_maximum": 1000,
    "selfplay.games_megabytes": 10.5,
    "selfplay.timeout": 300.5,
}
TINY = {"device": "cpu", "steps": 1, "network.blocks": 1, "network.channels": 8, "learner.batch_size": 8}

# What the docs say of each preset. Its other values may be tuned.
PRESETS = {
    "quick": {"minutes": 3},
    "hour": {"minutes": 60},
    "night": {"minutes": 480},
    "5x5": {"size": 5},
    "7x7": {"size": 7},
    "13x13": {"size": 13},
    "19x19": {"size": 19},
    "value-only": {"network.policy": False},
    "alphazero": {"search.rule": "puct"},
    "refine": {},
    "gpu-9x9": {},
    "gpu-19x19": {},
}

# A game, moves, and the winner after them.
GAMES = [
    ("go", "pass pass", 1),
    ("go:size=2,komi=-0.5,suicide=false", "pass pass", 0),
    ("go:size=19,komi=0", "T19 pass pass", 0),
    ("go:size=3,komi=0.5,suicide=true", "A1 A2 pass B2 pass C1 B1 pass pass", 1),
    ("tictactoe", "A1 A2 B2 A3 C3", 0),
    ("tictactoe:diagonals=false", "A1 A2 B2 A3 C3", None),
    ("tictactoe:size=5,line=4,diagonals=true,shape=line", "A1 A2 B1 B2 C1 C2 E5 D2", 1),
    ("tictactoe:size=12,shape=diamond", "B1 M1 A2 M3 C2 M5 B3", 0),
    ("tictactoe:size=5,shape=angle", "A1 E5 A2 E3 B1", 0),
    ("tictactoe:size=6,shape=xx./.xx", "A2 F1 B2 F3 B1 F5 C1", 0),
]

AGENTS_OF_NINE = [
    "random",
    "greedy",
    "greedy:heuristic=learned",
    "minimax:depth=1",
    "alphabeta",
    "policy",
    "puct",
    "puct:seconds=0.02",
    "best",
    "best:book=none,seconds=0.02",
]
AGENTS_OF_FIVE = [
    "greedy:heuristic=stones,shuffle=false",
    "greedy:heuristic=learned,checkpoint={checkpoint},shuffle=true",
    "minimax:depth=1,heuristic=area,shuffle=false",
    "minimax:depth=1,heuristic=learned,checkpoint={checkpoint}",
    "alphabeta:depth=1,heuristic=learned,checkpoint={checkpoint},shuffle=false,ordering=false,table=false,symmetry=false",
    "deepening:depth=1,heuristic=learned,checkpoint={checkpoint},shuffle=true,ordering=true,table=true,symmetry=true",
    "deepening:depth=end,seconds=0.02",
    "uct:playouts=30,seconds=1,exploration=0.5,expand=one,style=uniform",
    "uct:playouts=30,expand=all,style=light",
    "uct:playouts=30,style=heavy",
    "rave:playouts=30,seconds=1,exploration=0.5,expand=one,style=uniform,equivalence=100",
    "rave:playouts=30,expand=all,style=light",
    "rave:seconds=0.02,style=heavy",
    "flatmc:playouts=2,uniform=true",
    "policy:checkpoint={checkpoint}",
    "puct:checkpoint={checkpoint},visits=4,seconds=1",
    "best:checkpoint={checkpoint},book=none,seconds=0.02,threads=2,resign=0,reuse=false,pacing=false",
    "best:seconds=0.02",
]
AGENTS_OF_TICTACTOE = [
    "minimax",
    "minimax:depth=end",
    "alphabeta:depth=400",
    "deepening",
    "uct",
    "rave",
    "flatmc",
    "flatmc:uniform=false",
    "table:file=table.db",
    "patterns:file=patterns.db",
]

# Every command, with its answer as a regular expression.
GTP = [
    ("protocol_version", "2"),
    ("name", "go-rl"),
    ("version", r"0\.17"),
    ("known_command genmove", "true"),
    ("list_commands", ".+"),
    ("komi 0.5", ""),
    ("final_score", r"W\+0\.5"),
    ("boardsize 9", ""),
    ("fixed_handicap 2", "(C3 G7|G7 C3)"),
    ("clear_board", ""),
    ("place_free_handicap 2", r"\w\d \w\d"),
    ("clear_board", ""),
    ("set_free_handicap A1 B2", ""),
    ("loadsgf game.sgf 2", ""),
    ("final_score", r"B\+74\.5"),
    ("final_status_list alive", "E5"),
    ("final_status_list dead", ""),
    ("final_status_list seki", ""),
    ("loadsgf game.sgf", ""),
    ("time_settings 600 0 0", ""),
    ("kgs-time_settings none", ""),
    ("kgs-time_settings absolute 600", ""),
    ("kgs-time_settings canadian 600 60 5", ""),
    ("kgs-time_settings byoyomi 600 30 3", ""),
    ("kata-time_settings fischer 600 5", ""),
    ("time_left b 600 0", ""),
    ("play b D4", ""),
    ("genmove w", r"[A-J]\d"),
    ("undo", ""),
    ("showboard", ".*X.*"),
    ("lz-analyze w 50", "(info move .*)?"),
    ("kata-analyze interval 50 minmoves 1 maxmoves 2 ownership true", "(info move .*)?"),
    ("lz-genmove_analyze w 50", r"info move \w\d visits \d+ winrate \d+ .*prior \d+ .*order 0 pv .*play \w\d"),
    (
        "kata-genmove_analyze b 50 ownership true",
        r"info move .*winrate .*scoreMean .*scoreLead .*ownership .*play \w\d",
    ),
    ("quit", ""),
]

ENGINE = """
import sys

for line in sys.stdin:
    print("= C3\\n" if line.startswith("genmove") else "=\\n", flush=True)
"""
OWN_AGENT = """
class Agent:
    def __init__(self, game):
        pass

    def get_move(self, state, time_limit=None):
        return state.legal_actions()[0]
"""
SGF = "(;SZ[9]KM[6.5]RE[B+R];B[ee];W[cc])"

TALLY = "games wins draws losses interval"
POSITION = "at stones toPlay legal last captures comment area winning"
TABLE = "key version game players clock isRunning isRecord result canUndo canResign position"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # A `python:` name adds its folder.


@pytest.fixture
def run(go_rl):
    """Runs a command line that must succeed, and returns its output."""

    def run(line, *more):
        code, output, errors = go_rl(*line.split(), *more)
        assert code == 0, errors
        return output

    return run


@pytest.fixture
def refusing_address():
    """A port of the test's own, on which nothing listens."""
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{own.getsockname()[1]}"


def has(found, keys):
    assert set(keys.split()) <= set(found)
    return found


def sets(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={str(value).lower()}")]


def stored(folder):
    return torch.load(Path(folder, "state.pt"))


def after(game, moves):
    return functools.reduce(lambda state, vertex: state.play(game.action(vertex)), moves.split(), game.initial_state())


def run_script(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(HERE.parents[1] / "scripts" / name), run_name="__main__")
    return stop.value.code


@pytest.mark.usefixtures("go_rl")  # It keeps torch on one thread.
def test_a_users_program_runs(capsys):
    runpy.run_path(str(HERE / "program_bcd3e74.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith("Everything works.\n")


@pytest.mark.parametrize(("name", "moves", "winner"), GAMES)
def test_a_game_keeps_its_name_and_rules(name, moves, winner):
    assert after(load_game(name), moves).winner == winner


@pytest.mark.parametrize("name", ["go9.pt", "go9-small.pt", "elo-anchor.pt"])
def test_a_shipped_network_plays_by_its_path(name):
    """elo-anchor.pt is that release's go9.pt."""
    game = load_game("go")
    agent = load_agent(f"puct:checkpoint={HERE.parents[1] / 'checkpoints' / name},visits=8", game, seed=0)
    assert re.fullmatch("[C-G][3-7]", game.vertex(agent.get_move(game.initial_state())))


@pytest.mark.parametrize("name", AGENTS_OF_NINE)
def test_an_agent_plays_9x9_go(name):
    game = load_game("go")
    assert load_agent(name, game, seed=0).get_move(game.initial_state(), time_limit=0.05) in range(82)


@pytest.mark.parametrize("name", AGENTS_OF_FIVE)
def test_an_agent_takes_its_options(name, checkpoint):
    game = load_game("go:size=5")
    state = after(game, "C3")
    assert load_agent(name.format(checkpoint=checkpoint), game, seed=0).get_move(state) in state.legal_actions()


def test_the_agents_for_small_games_play_tictactoe():
    game = load_game("tictactoe")
    for kind in ("table", "patterns"):
        learn(kind, game, 2, file=f"{kind}.db")
    for name in AGENTS_OF_TICTACTOE:
        assert load_agent(name, game, seed=0).get_move(after(game, "A1 B1 C1 B2 A2 C2 B3")) in (6, 8), name


def test_an_outside_engine_plays():
    Path("engine.py").write_text(ENGINE)
    game = load_game("go:size=5")
    with contextlib.closing(load_agent(f"gtp:{shlex.quote(sys.executable)} engine.py", game)) as agent:
        assert agent.get_move(game.initial_state()) == 12


@pytest.mark.skipif(not shutil.which("gnugo", path=f"{os.environ['PATH']}{os.pathsep}/usr/games"), reason="no GNU Go")
@pytest.mark.parametrize("name", ["gnugo", "gnugo:level=0"])
def test_gnugo_plays(name):
    game = load_game("go:size=5")
    with contextlib.closing(load_agent(name, game, seed=0)) as agent:
        assert agent.get_move(game.initial_state()) in range(26)


def test_the_help_names_every_command(run):
    commands = "train-supervised train-selfplay learn play gtp serve match tournament evaluate book data bench"
    has(run("--help").split(), commands)
    has(run("data -h").split(), "inspect download")


def test_train_supervised_takes_its_flags(run, checkpoint, games_file):
    Path("my.toml").write_text('game = "go:size=7"\nminutes = 7\nsteps = 9\n[learner]\nbatch_size = 16\n')
    Path("more.sgf").write_text("(;SZ[5];B[cc])")
    flags = "--run run --game go:size=5 --minutes 30 --seed 4 --config my.toml --set steps=1 --set device=cpu"
    run(f"train-supervised {flags} --init", checkpoint, "--data", games_file, "more.sgf", "--data", "more.sgf")
    state = stored("run")
    assert (state["minutes"], state["seed"], load_checkpoint("run/latest.pt").steps) == (30, 4, 1)
    assert (state["config"]["learner.batch_size"], state["config"]["network.blocks"]) == (16, 2)


def test_train_selfplay_takes_its_flags_and_stores_every_setting(go_rl, monkeypatch):
    flags = ["--run", "run", "--game", "tictactoe", "--minutes", 30, "--seed", 4, "--config", "quick", "--actors", 1]
    assert run_script("train_selfplay.py", monkeypatch, *flags, *sets(SETTINGS)) == 0
    state = stored("run")
    assert {key: state["config"][key] for key in SETTINGS} == SETTINGS
    assert (state["minutes"], state["seed"], load_checkpoint("run/latest.pt").steps) == (30, 4, 2)


def test_the_supervised_script_trains(go_rl, monkeypatch, games_file):
    settings = sets(TINY | {"search.rule": "gumbel"})
    assert run_script("train_supervised.py", monkeypatch, "--run", "run", "--data", games_file, *settings) == 0
    assert load_checkpoint("run/latest.pt").steps == 1


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_starts_a_run(run, name):
    size = PRESETS[name].get("size", 9)
    # 9x9 is the commonest size, so any other board is the preset's choice.
    Path("games.sgf").write_text(f"(;SZ[{size}];B[cc])(;SZ[9];B[dd])(;SZ[9];B[ee])")
    run(f"train-supervised --run run --data games.sgf --config {name}", *sets(TINY))
    state = stored("run")
    found = state["config"] | {"minutes": state["minutes"], "size": load_checkpoint("run/latest.pt").game.size}
    assert PRESETS[name].items() <= found.items()


@pytest.mark.parametrize(
    "line",
    [
        "train-selfplay --run run --init {checkpoint}",
        "bench rules search inference training records selfplay ray capacity --game tictactoe --config quick",
    ],
)
def test_a_command_takes_its_flags_and_looks_for_ray(go_rl, checkpoint, refusing_address, line):
    words = [word.format(checkpoint=checkpoint) for word in line.split()]
    code, _, errors = go_rl(*words, "--set", "device=cpu", "--actors", 1, "--ray", refusing_address)
    assert code == 1
    assert refusing_address in errors or "extra `cluster`" in errors


def test_bench_measures(run):
    assert "a second" in run("bench rules --game tictactoe --config quick --set device=cpu --actors 1")


def test_match_takes_its_flags_and_prints_its_json(run):
    flags = "--game go:size=5 --games 2 --clock 600+1 --opening random:2 --jobs 1 --seed 3 --patience 600 --memory 4"
    results = json.loads(run(f"match a=random b=random {flags} --sgf games --csv match.csv --json"))
    has(results, f"{TALLY} distinct_games forfeits as_black as_white standings")
    assert (results["games"], len(results["standings"]), len(list(Path("games").glob("*.sgf")))) == (2, 2, 2)
    for standing in results["standings"]:
        has(standing, f"{TALLY} distinct_games forfeits as_black as_white name elo elo_error reasons against")
        for tally in (results["as_black"], results["as_white"], standing["as_black"], *standing["against"].values()):
            has(tally, TALLY)
    assert Path("match.csv").stat().st_size


def test_tournament_takes_its_flags_and_prints_its_json(run):
    line = "tournament a=random b=random c=random --game tictactoe --games 2"
    flags = "--clock 600 --opening B2,random:1 --jobs 1 --seed 3 --patience 600 --memory 4 --sgf games --csv all.csv"
    for more, games in ((f"--run run {flags}", [4, 4, 4]), ("--gauntlet", [4, 2, 2]), ("--ladder", [2, 4, 2])):
        results = has(json.loads(run(f"{line} {more} --json")), "games distinct_games forfeits standings")
        assert {each["name"]: each["games"] for each in results["standings"]} == dict(zip("abc", games, strict=True))
    assert len(list(Path("games").glob("*.sgf"))) == 6 and Path("all.csv").exists() and Path("run").is_dir()


def test_a_star_enters_each_folder_of_a_class(run):
    Path("class/ada").mkdir(parents=True)
    Path("class/ada/agent.py").write_text(OWN_AGENT)
    results = json.loads(run("tournament python:class/*/agent.py:Agent random --game tictactoe --games 1 --json"))
    assert ({each["name"] for each in results["standings"]}, results["forfeits"]) == ({"ada", "random"}, 0)


@pytest.mark.parametrize("kind", ["table", "patterns"])
def test_learn_takes_its_flags(run, kind):
    run(f"learn {kind} --file learned.db --game tictactoe:diagonals=false --games 3 --against random --seed 2")
    assert run(f"learn {kind} --file learned.db --games 0")
    assert learn(kind, None, 0, file="learned.db").games == 3


@pytest.mark.parametrize(
    ("flags", "typed", "shown"),
    [
        ("random --game go:komi=0.5 --colour white --handicap 2 --clock 600+5", "e5 undo resign", "Black wins"),
        ("human --game go:size=5 --color black", "C3 pass pass", "Black wins"),
        ("random --game tictactoe --colour o", "resign", "X wins"),
        ("--game tictactoe --colour x", "resign", "O wins"),
        ("", "quit", "unfinished"),
    ],
)
def test_play_takes_its_flags(run, monkeypatch, flags, typed, shown):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed.split()) + "\n"))
    assert shown in run(f"play {flags}")


def test_evaluate_prints_its_json(run, checkpoint, games_file):
    result = json.loads(run("evaluate --json", checkpoint, "--data", games_file))
    assert has(result, "positions move_accuracy winner_accuracy value_error")["positions"] > 60


def test_the_cache_lies_where_its_variable_says(run, monkeypatch, tmp_path, checkpoint, games_file):
    monkeypatch.setenv("GO_RL_CACHE", str(tmp_path / "cache"))
    run("evaluate", checkpoint, "--data", games_file)
    assert any(Path("cache").iterdir())


def test_data_inspect_prints_its_json(run):
    Path("good.sgf").write_text(SGF)
    Path("empty.sgf").write_text("(;SZ[9])")
    lines = map(json.loads, run("data inspect good.sgf empty.sgf --json").splitlines())
    games = {"good" in game["source"]: has(game, "size komi moves winner skipped source") for game in lines}
    assert {"size": 9, "komi": 6.5, "moves": 2, "winner": "black", "skipped": None}.items() <= games[True].items()
    assert games[False]["skipped"]


@pytest.mark.parametrize(
    ("source", "count", "last"),
    [
        ("pro9", 1, "9x9.tgz"),
        ("cgos", 29, "9x9_2018_03.tar.bz2"),
        ("cgos:2018-04", 1, "9x9_2018_04.tar.bz2"),
        ("cgos:2018-01..2018-04", 4, "9x9_2018_04.tar.bz2"),
    ],
)
def test_data_download_takes_its_flags(run, monkeypatch, source, count, last):
    Path("game.sgf").write_text(SGF)
    with tarfile.open("archive", "w:bz2") as archive:
        archive.add("game.sgf")

    class Mirror(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return "archive"

    monkeypatch.setenv("no_proxy", "*")
    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            output = run(
                f"data download {source} --to here --timeout 60 --mirror http://127.0.0.1:{server.server_port}"
            )
        finally:
            server.shutdown()
    assert (len(output.split()), Path(output.split()[-1])) == (count, Path("here", last))
    assert Path("here", last).read_bytes() == Path("archive").read_bytes()


def test_book_takes_its_flags_and_best_plays_from_it(run, checkpoint, games_file):
    flags = "--file book.json --game go:size=5,komi=0.5 --moves 2 --min-games 10 --visits 4"
    run(f"book {flags} --checkpoint", checkpoint, "--data", games_file)
    has(json.loads(Path("book.json").read_text()), "format version game moves")
    game = load_game("go:size=5,komi=0.5")
    agent = load_agent(f"best:checkpoint={checkpoint},book=book.json,seconds=0.02", game)
    assert agent.get_move(game.initial_state()) in range(26)


def test_gtp_lists_and_answers_every_command():
    Path("game.sgf").write_text(SGF)
    typed = "".join(f"{command}\n" for command, _ in GTP)
    engine = [*COMMAND, "gtp", "puct:visits=4", "--game", "go:size=9"]
    ended = subprocess.run(engine, input=typed, capture_output=True, text=True, timeout=PATIENCE)
    assert ended.returncode == 0, ended.stderr
    answers = ended.stdout.split("\n\n")[:-1]
    for (command, wanted), answer in zip(GTP, answers, strict=True):
        assert re.fullmatch(rf"=\s*{wanted}\s*", answer, re.DOTALL), (command, answer)
    assert {command.split()[0] for command, _ in GTP} <= set(answers[4].split())


@contextlib.contextmanager
def serving(*flags):
    with subprocess.Popen([*COMMAND, "serve", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.kill()


def test_serve_takes_its_flags_and_answers_every_route():
    agents = ["puct:visits=4", "alphabeta:depth=2"]
    flags = ["--host", "127.0.0.1", "--port", "0", "--allow-host", "a.test", "b.test", "--seconds", "60"]
    with serving(*flags, "--agent", *agents) as address:

        def fetch(method, path, body=None, **headers):
            data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            headers |= {"Content-Type": "application/json"} if isinstance(body, dict) else {}
            request = urllib.request.Request(address + path, data, headers, method=method)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
                return json.load(reply) if reply.headers.get_content_subtype() == "json" else reply.read().decode()

        def table(*request):
            found = has(fetch(*request), TABLE)
            has(found["position"], POSITION)
            has(
                found["game"],
                "kind size komi suicide" if found["game"]["kind"] == "go" else "size line diagonals shape",
            )
            for player in found["players"]:
                has(player, "name agent used")
            return found

        assert "<html" in fetch("GET", "/", Host="b.test")
        offer = has(fetch("GET", "/api/offer"), "agents largestFile")
        assert [has(agent, "name title shows")["name"] for agent in offer["agents"]] == agents
        assert table("POST", "/api/games/first")["game"]["size"] == 9

        setup = {"game": "go", "handicap": 2, "first": "auto", "second": "human", "seconds": 600, "increment": 5}
        now = table("POST", "/api/games", setup)
        game = f"/api/games/{now['key']}"
        has(now["clock"], "seconds increment")
        now = table("POST", f"{game}/move", {"version": now["version"], "action": 40})
        assert (now["position"]["stones"][40], has(now["position"]["last"], "player action")["action"]) == (-1, 40)
        assert table("POST", f"{game}/machine-move", {"version": now["version"]})["position"]["at"] == 2
        assert table("GET", game)["key"] == now["key"] != table("POST", f"{game}/copy")["key"]
        assert has(fetch("GET", f"{game}/positions/1"), POSITION)["at"] == 1
        assert table("POST", f"{game}/continue", {"second": "human", "at": 1})["position"]["at"] == 1
        assert "W[ee]" in fetch("GET", f"{game}/game.sgf")

        analysis = fetch("POST", f"{game}/analysis", {"agent": "auto", "at": 1})
        has(analysis, "agent winRate lead visits move candidates ownership")
        has(analysis["candidates"][0], "action prior visits winRate line stones")
        assert 0 <= fetch("POST", f"{game}/win-rates", {"agent": agents[0], "at": 2})["rates"][0] <= 1
        assert table("POST", f"{game}/undo")["position"]["at"] == 0
        assert has(table("POST", f"{game}/resign")["result"], "winner ending lead")["winner"] == 0
        fetch("DELETE", game)
        with pytest.raises(urllib.error.HTTPError) as refused:
            fetch("GET", game)
        with refused.value as reply:
            assert (reply.code, "error" in json.load(reply)) == (404, True)

        assert table("POST", "/api/games/sgf", SGF.encode())["isRecord"]
        small = table("POST", "/api/games", {"game": "tictactoe", "second": "human"})["key"]
        steps = has(
            fetch("POST", f"/api/games/{small}/steps", {"agent": agents[1], "at": 0}), "agent steps omitted move"
        )
        has(steps["steps"][0], "event line value alpha beta stones isOver move skipped")
