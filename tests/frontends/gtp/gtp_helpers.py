import io
import threading

from go_rl import load_game
from go_rl.agents.spec import parse_agent
from go_rl.frontends.gtp.commands import GtpServer


def replies(*lines, agent="greedy", game="go", told_rules=True):
    output = io.StringIO()
    GtpServer(parse_agent(agent), load_game(game), told_rules).serve(lines, output)
    *answers, rest = output.getvalue().split("\n\n")
    assert rest == ""
    return [answer.rstrip(" ") for answer in answers]


def analysed(command, *after, before=(), count=2):
    """The replies when the next line is held back until so many lines of analysis have come."""
    enough, output = threading.Event(), io.StringIO()
    output.flush = lambda: output.getvalue().count("\ninfo") >= count and enough.set()

    def lines():
        yield from (*before, command)
        assert enough.wait(60)
        yield from after

    GtpServer(parse_agent("puct"), load_game()).serve(lines(), output)
    return output.getvalue().split("\n\n")[len(before) :]
