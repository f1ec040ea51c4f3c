"""Each of our parsers answers mutated input with a result or an InputError.

For a long search: GO_RL_MUTANTS=100000 GO_RL_SEED=1 pytest tests/test_mutated_input.py
"""

import contextlib
import io
import os
import random
import re

import pytest

from go_rl import load_game
from go_rl.agents.spec import AGENTS, parse_agent
from go_rl.arena.entrants import read_entrants
from go_rl.common.errors import InputError
from go_rl.common.files import PACKAGED
from go_rl.common.settings import as_table, override, parse_assignments, split_assignments
from go_rl.frontends.gtp.commands import GtpServer
from go_rl.games import Go, Move
from go_rl.records.collection import Collection
from go_rl.records.sgf import read_sgf, write_record
from go_rl.records.tree import Line, Tree, read_trees, write_trees
from go_rl.training.config import Config
from go_rl.training.setup.recipes import read_recipe

COUNT, SEED = int(os.environ.get("GO_RL_MUTANTS", 300)), int(os.environ.get("GO_RL_SEED", 0))

NUMBERS = ["0", "1", "2", "-1", "19", "20", "0.5", "1e300", "-1e300", "1e-300", "nan", "inf", "9" * 23, "9" * 5000]
ODD = ["", "~nobody0", "x" * 300, *"\0\n\r\t \\²٣能\udc80\ufeff~()[]{};:,=.#'\"*/"]
SGF = [
    "(;GM[1]CA[UTF-8]SZ[9]KM[6.5]RU[Japanese]RE[B+3.5]PB[Schwärzer]BR[3k]WR[2100];B[ee]C[a \\] b];W[cc];B[];W[tt])",
    "(;SZ[5]HA[2]KM[0,5]AB[bb][dd]PL[W]RE[W+R];W[cc]BL[10.5](;B[cb];AE[cb]AW[aa:ab];W[bc])(;B[dc]TR[dc]))",
    "(;SZ[7]HA[3]RU[Chinese]RE[Draw];W[dd];B[de];W[ed])(;SZ[7:7]CA[Shift_JIS]GC[能]KM[375];B[aa];W[ba];B[gg];W[ab])",
]
GTP = [
    "1 boardsize 5\nkomi 0.5\nplay b C3\nplay w pass\nundo\ngenmove w\nfinal_score\nfinal_status_list dead\nshowboard",
    "fixed_handicap 2\nclear_board\nplace_free_handicap 3\nclear_board\nset_free_handicap A1 B2\ngenmove w\nundo",
    "time_settings 1 1 5\ntime_left b 0 0\ngenmove b\nkgs-time_settings byoyomi 0 1 3\nkata-time_settings fischer 1 1",
    'kata-set-rules {"scoring": "TERRITORY", "suicide": false}\nkata-get-rules\nkgs-genmove_cleanup b\nloadsgf a.sgf 2',
    "lz-analyze b 10 avoid b C3,pass 1\nstop\nkata-genmove_analyze w 50 maxmoves 2 ownership true allow w B2 1\nname",
]
NAMES = [
    "Ann=alphabeta:depth=2,heuristic=stones",
    "uct:seconds=1",
    "greedy:heuristic=learned,checkpoint=five.pt,trust=false",
    "puct:checkpoint=five.pt,visits=4",
    "best:checkpoint=five.pt,threads=1,resign=0.1,book=none.json",
    "patterns:file=lr=1,bs=2/learner.db",
]
GAMES = ["go:size=5,komi=0.5,suicide=true,rules=japanese", "tictactoe:size=4,line=3", "graph"]


def mutants(samples):
    """Each differs from a sample by a few edits of words, numbers or stretches of text."""
    rng, pieces = random.Random(SEED), [re.findall(r"[\d.]+|[A-Za-z_]+|.", sample, re.DOTALL) for sample in samples]
    for _ in range(COUNT):
        words = list(rng.choice(pieces))
        for _ in range(rng.choice([1, 1, 2, 4])):
            at, other = rng.randrange(len(words) + 1), rng.choice(pieces)
            numbers, start = (
                [index for index, word in enumerate(words) if word[:1].isdigit()],
                rng.randrange(len(other)),
            )
            match rng.randrange(5):
                case 0 if numbers:
                    words[rng.choice(numbers)] = rng.choice(NUMBERS)
                case 1:
                    words[at : at + rng.randrange(2)] = [rng.choice(ODD + NUMBERS)]
                case 2:
                    del words[at : at + rng.choice([1, 2, 1000])]
                case _:
                    words[at : at + rng.randrange(2)] = other[start : start + rng.choice([1, 1, 4, 8])]
        yield "".join(words)


def check(parse, samples):
    """Some mutants must pass and some must be refused, or else the samples test too little."""
    outcomes, crashes = set(), {}
    for text in mutants(samples):
        try:
            parse(text)
            outcomes.add("read")
        except (InputError, OSError) as error:  # Commands print either as one line.
            assert str(error), text
            outcomes.add("refused")
        except Exception as error:  # noqa: BLE001 (every kind of crash is listed, with its shortest input)
            kind = re.sub(r"['\"].*", "", f"{type(error).__name__}: {error}")[:80]
            crashes[kind] = min(text, crashes.get(kind, text), key=len)
    assert not crashes, "\n".join(f"{kind} for {text[:400]!r}" for kind, text in crashes.items())
    assert outcomes == {"read", "refused"}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, checkpoint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "five.pt").write_bytes(checkpoint.read_bytes())
    (tmp_path / "a.sgf").write_text(SGF[1])


def as_bytes(text):
    return text.encode(errors="surrogateescape")


def test_sgf_for_viewing():
    def parse(text):
        record = read_sgf(as_bytes(text))
        game = Go(record.size)
        *_, last = record.states(game)
        if not record.edits:  # Only a tree writes stones that are added in mid-game.
            *_, again = read_sgf(write_record(record, game)).states(game)
            assert (again.board == last.board).all()

    check(parse, SGF)


def test_sgf_for_editing():
    def parse(text):
        games = read_trees(as_bytes(text))
        if not isinstance(games[0], Tree):
            raise InputError("malformed")
        line = Line.of(games[0])
        moves = line.record.moves.tolist()
        for played in range(len(moves) + 1):
            line.add_comment(played, f"{line.marks(played)} ] \\")
        line.add_variation(len(moves) // 2, [Move(0, 0), Move(1, line.size**2)])
        again = Line.of(read_trees(write_trees(games))[0])
        assert again.record.moves.tolist()[: len(moves)] == moves and again.comment(0) == line.comment(0)

    check(parse, SGF)


def test_sgf_for_training(tmp_path):
    for number, text in enumerate(mutants(SGF)):
        (tmp_path / f"{number}.sgf").write_bytes(as_bytes(text))
    collection = Collection([tmp_path])
    records = list(collection.table.records(collection.choose(9)))
    assert 0 < len(records) < COUNT
    assert all(len(list(record.states(Go(9)))) == len(record.moves) + 1 for record in records)


def test_gtp():
    def parse(text):
        output, spec = io.StringIO(), parse_agent("puct:checkpoint=five.pt,visits=2")
        GtpServer(spec, load_game("go:size=5")).serve(text.split("\n"), output)
        replies = output.getvalue().split("\n\n")
        assert replies.pop() == "" and all(re.match(r"[=?]\d*( |\n|$)", reply) for reply in replies)
        assert not re.search(r"\w+Error\b", output.getvalue())  # An agent's crash is a reply too.
        if any(reply[0] == "?" for reply in replies):
            raise InputError("a command failed")

    check(parse, GTP)


def test_agent_names():
    game, runs_here = load_game("go:size=5"), AGENTS.keys() - {"gnugo", "human"}

    def parse(text):
        for entrant in read_entrants([text]):
            if entrant.spec.kind in runs_here:
                game.initial_state().play(entrant.spec.load(game, 0).get_move(game.initial_state(), 0.01))

    check(parse, NAMES)


def test_game_names():
    check(lambda text: load_game(text).initial_state().legal_actions(), GAMES)


def test_settings():
    samples = [f"{key}={value},steps=1" for key, value in as_table(Config()).items()]
    check(lambda text: override(Config(), parse_assignments(split_assignments(text))), samples)


def test_config_files(tmp_path):
    def parse(text):
        (tmp_path / "mutant.toml").write_bytes(as_bytes(text))
        with contextlib.suppress(InputError):
            read_recipe(text)  # as a name
        read_recipe("mutant.toml")

    check(parse, [re.sub("#.*\n", "", path.read_text()) for path in sorted(PACKAGED.glob("configs/*.toml"))])
