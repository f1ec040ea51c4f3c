import contextlib
import threading

from helpers import play
from waitress import wasyncore

from go_rl import load_game
from go_rl.agents.spec import parse_agent
from go_rl.frontends.web.agent_pool import AgentPool
from go_rl.frontends.web.app import create_app, listen

TIMEOUT = 120  # seconds; only a failing test waits that long
HELD = "python:web_helpers.HeldAgent"
MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"
MARKUP_SGF = f"(;SZ[9]KM[6.5]PB[{MARKUP}]PW[李]RE[W+R]GC[{MARKUP}];B[ee];W[cc]C[<script>1</script>];B[cd])".encode()
TREE_SGF = (
    "(;GM[1]FF[4]CA[UTF-8]SZ[5]KM[6.5]RU[Japanese]PB[Zoë]PW[李]BR[8k]RE[W+1.5]XX[kept];B[cc];W[bb]C[second]TR[cc]"
    "\n(;B[dd];W[bd]C[end])\n(;B[bc]C[another idea];W[cb]))\n"
).encode()


class HeldAgent:
    """Plays the last free point, but only when the test lets it."""

    thinking = moves_allowed = None  # semaphores, new for each app

    def __init__(self, game):
        pass

    def get_move(self, state, time_limit=None):
        self.thinking.release()
        assert self.moves_allowed.acquire(timeout=TIMEOUT)
        return max(action for action in state.legal_actions() if action < state.board.size)

    @classmethod
    def wait_until_thinking(cls):
        assert cls.thinking.acquire(timeout=TIMEOUT)


class Tab:
    """Asks the server as the page does."""

    def __init__(self, app, game="go:size=5", first="human", second="human", sgf=None, **setup):
        self.app, form = app, {"game": game, "first": first, "second": second, **setup}
        client = app.test_client()
        self.open(client.post("/api/games/sgf", data=sgf) if sgf else client.post("/api/games", json=form))

    def open(self, reply):
        """Switches to the session of this reply, and returns it."""
        assert reply.status_code == 200, reply.json
        self.path, self.file = f"/api/games/{reply.json['key']}", reply.json["file"]
        return reply.json

    def get(self, rest=""):
        return self.app.test_client().get(self.path + rest)

    def post(self, verb, **fields):
        return self.app.test_client().post(f"{self.path}/{verb}", json=fields)

    def turn(self, verb="move", **fields):
        return self.post(verb, version=self.get().json["version"], **fields)

    def play(self, moves):
        size = self.get().json["game"]["size"]
        for vertex in moves.split():
            reply = self.turn(action=play("", f"go:size={size}").game.action(vertex))
        return reply.json

    @property
    def moves(self):
        return self.get().json["position"]["at"]


@contextlib.contextmanager
def web_app(agents, game="go", hosts=(), seconds=TIMEOUT):
    HeldAgent.thinking, HeldAgent.moves_allowed = threading.Semaphore(0), threading.Semaphore(0)
    try:
        with contextlib.closing(AgentPool([parse_agent(name) for name in agents], seconds)) as pool:
            yield create_app(pool, load_game(game), hosts)
    finally:
        HeldAgent.moves_allowed.release(100)


@contextlib.contextmanager
def serving(app):
    """The address of a real server on loopback."""
    server = listen(app, "127.0.0.1", 0)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.effective_port}"
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(server._map))
        thread.join(TIMEOUT)
