import os
import signal
import subprocess
import sys
import time

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="it needs SIGSTOP")]

MATCH = """
import ast, sys, go_rl
limit = ast.literal_eval(sys.argv[1])
results = go_rl.play_match("python:agent.py:Agent", "random", game="tictactoe", games=1, **limit)
print(results.records[0].result.ending)
"""
WAITING = """
import os, time

class Agent:
    def __init__(self, game):
        pass

    def get_move(self, state, time_limit):
        print("thinking")
        while not os.path.exists("woken"):
            time.sleep(0.01)
        return state.legal_actions()[0]
"""
ENGINE = """
import sys, go_rl
from go_rl.agents.engine import GtpAgent
answer = "import sys, time\\nfor line in sys.stdin: time.sleep(5 * ('slow' in line)); print('= done\\\\n', flush=True)"
engine = GtpAgent(go_rl.load_game(), [sys.executable, "-c", answer])
print("thinking", file=sys.stderr, flush=True)
print(engine._ask("slow", 3))
engine.close()
"""
BUSY_THEN_IDLE = """
import itertools, time
from go_rl.common.pauses import paused_seconds
paused_seconds()
sum(itertools.repeat(0, 400_000_000))  # It holds the interpreter's lock.
time.sleep(2)
print(paused_seconds())
"""


def stopped_for_a_while(folder, code, *arguments):
    """The output of a Python that is stopped for four seconds, once it says that it is thinking."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, *arguments], cwd=folder, **pipes) as process:
        assert "thinking\n" in process.stderr
        time.sleep(0.2)
        process.send_signal(signal.SIGSTOP)
        time.sleep(4)
        (folder / "woken").touch()
        process.send_signal(signal.SIGCONT)
        return process.communicate()


@pytest.mark.parametrize("limit", [{"clock": (3, 0)}, {"patience": 3}], ids=str)
def test_a_game_in_which_the_referee_was_stopped_is_replayed(limit, tmp_path):
    (tmp_path / "agent.py").write_text(WAITING)
    output, errors = stopped_for_a_while(tmp_path, MATCH, repr(limit))
    assert (output, errors.count("is replayed")) == ("count\n", 1)


def test_an_engine_is_not_late_by_the_time_that_we_were_stopped(tmp_path):
    assert stopped_for_a_while(tmp_path, ENGINE) == ("done\n", "")


@pytest.mark.parametrize(("gap", "work", "paused"), [(4, 0.5, 3.5), (4, 2, 0), (0.9, 0, 0)])
def test_work_on_half_a_core_is_no_pause(gap, work, paused):
    """In another process, since this one's heartbeat reads the same clocks."""
    code = f"""
from go_rl.common import pauses
pauses._Heartbeat._beat = lambda self: None
pauses.monotonic, pauses.process_time = iter([0, {gap}]).__next__, iter([0, {work}]).__next__
print(pauses.paused_seconds())
"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) == paused


def test_neither_working_nor_waiting_is_a_pause():
    assert float(subprocess.check_output([sys.executable, "-c", BUSY_THEN_IDLE])) == 0
