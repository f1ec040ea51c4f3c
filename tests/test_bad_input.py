import shlex

import pytest

CASES = {
    "train-supervised --run {run} --data {tmp}/missing": "no such file or folder",
    "train-supervised --run {run} --data {tmp}/junk.sgf": "no usable game",
    "train-supervised --run {run} --data {games} --game go:size=7": "the board is not 7x7",
    "train-supervised --run {run} --data {games} --game tictactoe": "games of Go",
    "train-supervised --run {run} --data {games} --minutes 0.00001": "give more --minutes",
    "train-supervised --run {tmp} --data {games}": "is not empty",
    "train-supervised --run {tmp}/junk.sgf --data {games}": "junk.sgf",
    "train-selfplay --run {run} --set learner.batchsize=8": "did you mean 'learner.batch_size'",
    "train-selfplay --run {run} --config {tmp}/misspelt.toml": "unknown setting 'serch.rule'",
    "train-selfplay --run {run} --config {tmp}/junk.sgf": "not valid TOML",
    "train-selfplay --run {run} --config missing.toml": "no config file or recipe",
    "train-selfplay --run {run} --set search.rule=best": "choose from gumbel, puct",
    "train-selfplay --run {run} --set search.simulations=0": "from 1 to",
    "train-selfplay --run {run} --set steps=1.5": "a whole number",
    "train-selfplay --run {run} --set device=abacus": "not available",
    "train-selfplay --run {run} --set device=cpu --set precision=float16": "on a CUDA GPU",
    "train-selfplay --run {run} --minutes -1": "above 0",
    "train-selfplay --run {run} --minutes 1e308": "up to 1e+18",
    "train-selfplay --run {run} --set learner.batch_size=100000000000": "from 8 to 65536",
    "train-selfplay --run {run} --set learner.adam_rate=1e300": "from 0 to 1e+18",
    "train-selfplay --run {run} --seed 12345678901234567890123": "the seed must be a whole number from 0 to",
    "train-selfplay --run {run} --actors 1000000": "memory holds at most",
    "match random random --games 1000000000000": "at most 10,000,000 games",
    "train-selfplay --run {run} --init {five} --game tictactoe": "made for 5x5 go, not for 3x3 tictactoe",
    "train-selfplay --run {run} --init {five} --set network.blocks=1": "cannot become 1",
    "train-selfplay --run {run} --set network.architecture=resnet": "did you mean 'resnet-v4'",
    "train-selfplay --run {run} --set network.encoder=python:{tmp}/missing.py:encode": "no such file",
    "train-selfplay --run {run} --actors 0 --ray local": "cannot go with --ray",
    "export {five} {tmp}/junk.sgf": "must end in .onnx",
    "train-selfplay --run {run} --init {tmp}/cut.pt": "damaged",
    "evaluate {tmp}/junk.sgf --data {games}": "not a go-rl checkpoint",
    "evaluate {tmp}/missing.pt --data {games}": "no such checkpoint",
    "evaluate {tmp} --data {games}": "is a folder",
    "data inspect {tmp}/missing": "no such file or folder",
    "match random oracle": "unknown agent 'oracle'",
    "match random minimax:depth=" + "9" * 5000: "depth must be from 1",
    "match random random --opening random:" + "9" * 5000: "bad opening",
    "match random puct:visit=3": "did you mean 'visits'",
    "match random policy:checkpoint={five} --game tictactoe": "made for 5x5",
    "match random puct:checkpoint={tmp}/cut.pt": "damaged",
    "tournament random greedy --gauntlet --ladder": "a gauntlet or a ladder",
    "match random greedy:checkpoint={five}": "heuristic=learned",
    "match random gtp:{tmp}/missing": "cannot start",
    "match random gtp:": "expected a command",
    "match random random --clock fast": "such as 15+1",
    "match random random --game tictactoe --opening random:9": "does not fit",
    "gtp oracle": "unknown agent",
    "gtp random --game tictactoe": "GTP is for Go",
}


@pytest.mark.parametrize(("command", "cause"), CASES.items(), ids=lambda text: text[:100])
def test_one_line_names_the_cause(command, cause, go_rl, tmp_path, checkpoint, games_file):
    (tmp_path / "junk.sgf").write_text("not a game")
    (tmp_path / "misspelt.toml").write_text("[serch]\nrule = 'puct'")
    (tmp_path / "cut.pt").write_bytes(checkpoint.read_bytes()[:3000])
    before = set(tmp_path.iterdir())
    places = {"tmp": tmp_path, "run": tmp_path / "run", "five": checkpoint, "games": games_file}
    code, output, errors = go_rl(*(word.format(**places) for word in shlex.split(command)))
    (line,) = [line for line in errors.splitlines() if not line.startswith("Read ")]
    assert (code != 0, output) == (True, "")
    assert cause in line
    assert set(tmp_path.iterdir()) == before
