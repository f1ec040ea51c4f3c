"""The web server and its routes. A request that changes a game is answered with the updated game."""

import logging
import mimetypes
import socket
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import waitress
from flask import Flask, Response, request
from waitress.server import BaseWSGIServer
from werkzeug.exceptions import Conflict

from go_rl.agents.base import Agent, Resignation, require_unfinished
from go_rl.agents.courtesy import against_person
from go_rl.agents.review import MOST_ALIKE, MOST_LISTED
from go_rl.agents.time_manager import TimeManager
from go_rl.common.errors import InputError
from go_rl.common.pauses import running_seconds
from go_rl.common.settings import setting
from go_rl.frontends.web import analysis, options, steps
from go_rl.frontends.web.agent_pool import MOST_WAITING, AgentPool
from go_rl.frontends.web.guards import LARGEST_FILE, LARGEST_SNAPSHOT, guard, read_body, read_form
from go_rl.frontends.web.open_file import OpenFile
from go_rl.frontends.web.sessions import GameSession, SessionStore
from go_rl.frontends.web.snapshots import Snapshot, read_choices, restore, snapshot_of
from go_rl.frontends.web.views import Json, new_session_view, position_view, session_view
from go_rl.games import Game, Go, State, require_go
from go_rl.games.go.counting.rules import RULES


@dataclass(frozen=True)
class _MoveForm:
    version: int = -1  # of the session that the page was showing
    action: int = -1
    seconds: float = setting(0.0, "The time that a person took", 0, 1e8)


@dataclass(frozen=True)
class _AnalysisForm:
    agent: str = options.AUTOMATIC
    at: int = setting(0, "The number of moves played", 0)


@dataclass(frozen=True)
class _LineForm:
    """By default the main line of the game on show."""

    index: int = -1  # another of the file's games
    choices: str = ""  # see `read_choices`


def create_app(pool: AgentPool, first_game: Game, hosts: Collection[str] = ()) -> Flask:
    """A page opens on `first_game` against the first agent. `hosts` are allowed besides localhost."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and then no module loads.
    app, store = Flask(__name__), SessionStore()
    guard(app, hosts)

    def add_session(session: GameSession) -> Json:
        return new_session_view(store.add(session), session)

    def change(key: str, how: Callable[[GameSession], GameSession]) -> Json:
        return session_view(key, store.change(key, how))

    def act(key: str, how: Callable[[GameSession, _MoveForm], GameSession]) -> Json:
        """Apply the request's form to the game that its page saw."""
        form = read_form(_MoveForm)
        return change(key, lambda now: how(_require_current(now, form), form))

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/offer")
    def list_options() -> Json:
        agents = [options.describe(spec) for spec in pool.specs.values()]
        limits = {"largestFile": LARGEST_FILE, "seconds": pool.seconds}
        limits |= {"mostListed": MOST_LISTED, "mostAlike": MOST_ALIKE}
        return {"agents": agents, "rules": {name: rules._asdict() for name, rules in RULES.items()}, **limits}

    @app.post("/api/games/first")
    def first() -> Json:
        return add_session(GameSession(first_game.initial_state(), options.participants(None, pool.names[0])))

    @app.post("/api/games")
    def new() -> Json:
        return add_session(options.new_session(read_form(options.NewGameForm), pool))

    @app.post("/api/games/sgf")
    def open_sgf() -> Json:
        return add_session(GameSession.from_file(OpenFile.read(read_body())))

    @app.put("/api/games/<string(length=16):key>")
    def restore_game(key: str) -> Json:
        store.add(restore(read_form(Snapshot, LARGEST_SNAPSHOT), pool, first_game), key)
        return {}

    @app.post("/api/games/<key>/line")
    def choose_line(key: str) -> Json:
        form, file = read_form(_LineForm), store.get(key).whole_file
        if not file:
            raise InputError("this game has no variations")
        if form.index >= 0:
            return add_session(GameSession.from_file(OpenFile.read(file.content, form.index)))
        return add_session(GameSession.from_file(file.along(read_choices(form.choices))))

    @app.post("/api/games/<key>/komi")
    def change_komi(key: str) -> Json:
        komi, session = read_form(Go).komi, store.get(key)
        if not session.file:
            raise InputError("komi is chosen when a game starts")
        return add_session(restore(snapshot_of(session), pool, first_game, session.file.with_komi(komi)))

    @app.post("/api/games/<key>/copy")
    def copy(key: str) -> Json:
        return add_session(store.get(key))

    @app.post("/api/games/<key>/continue")
    def continue_game(key: str) -> Json:
        return add_session(options.continued_session(read_form(options.NewGameForm), pool, store.get(key)))

    @app.delete("/api/games/<key>")
    def leave(key: str) -> Json:
        store.remove(key)
        return {}

    @app.get("/api/games/<key>")
    def show(key: str) -> Json:
        return session_view(key, store.get(key))

    @app.get("/api/games/<key>/positions/<int:at>")
    def show_position(key: str, at: int) -> Json:
        return position_view(store.get(key), at)

    @app.get("/api/games/<key>/game.sgf")
    def save_sgf(key: str) -> Response:
        return Response(store.get(key).sgf(), mimetype="application/x-go-sgf")

    @app.post("/api/games/<key>/move")
    def move(key: str) -> Json:
        return act(key, lambda now, form: now.with_human_move(form.action, form.seconds))

    @app.post("/api/games/<key>/machine-move")
    def machine_move(key: str) -> Json:
        action, seconds = _agent_move(pool, _require_current(store.get(key), read_form(_MoveForm)))
        return act(key, lambda now, _: now.with_move(action, seconds))

    @app.post("/api/games/<key>/toggle")
    def toggle(key: str) -> Json:
        return act(key, lambda now, form: now.toggled(form.action))

    @app.post("/api/games/<key>/play-on")
    def play_on(key: str) -> Json:
        return act(key, lambda now, _: now.resumed())

    @app.post("/api/games/<key>/accept")
    def accept(key: str) -> Json:
        return act(key, lambda now, _: now.accepted())

    @app.post("/api/games/<key>/undo")
    def undo(key: str) -> Json:
        # `to` is the number of moves to leave, so that a request that is sent again takes back no more.
        to = request.args.get("to", type=int)
        return change(key, lambda now: now if len(now.moves) == to and not now.result else now.undone())

    @app.post("/api/games/<key>/resign")
    def resign(key: str) -> Json:
        return change(key, GameSession.resigned)

    def analyse(key: str, shows: str, answer: Callable[[Any, State, float], Json]) -> Json:
        form, session = read_form(_AnalysisForm), store.get(key)
        state = session.position(form.at)
        require_unfinished(state)
        name = options.choose_analyser(pool, form.agent, shows, session, state.to_play)
        found = pool.run(name, state.game, lambda agent: answer(agent, state, pool.seconds))
        if session.to_move and session.to_move.agent == name and form.at == len(session.moves):
            # Searches are random, so keep this move: another search might not choose the one that was shown.
            store.change(key, lambda now: replace(now, planned=found["move"]) if now is session else now)
        return {"agent": name, **found}

    @app.post("/api/games/<key>/analysis")
    def network_analysis(key: str) -> Json:
        return analyse(key, "network", analysis.network_analysis)

    @app.post("/api/games/<key>/steps")
    def search_steps(key: str) -> Json:
        return analyse(key, "steps", steps.search_steps)

    @app.post("/api/games/<key>/win-rates")
    def win_rates(key: str) -> Json:
        form, session = read_form(_AnalysisForm), store.get(key)
        try:
            name = options.choose_analyser(pool, form.agent, "network", session)
        except InputError:  # Most games have no network, and that is not an error.
            return {"rates": None}
        return {"rates": pool.run(name, session.start.game, lambda net: analysis.win_rates(net, session, form.at))}

    @app.post("/api/games/<key>/review")
    def review(key: str) -> Json:
        form, session = read_form(_AnalysisForm), store.get(key)
        game = require_go(session.start.game, "a review is for Go")
        return {"reviewed": pool.run_review(game, lambda: analysis.mistakes(session.record(), form.at))}

    return app


def _require_current(session: GameSession, form: _MoveForm) -> GameSession:
    """Raises Conflict if the game has changed since the page that sent this form saw it."""
    if session.version != form.version:
        raise Conflict("the game has changed meanwhile")
    return session


def _agent_move(pool: AgentPool, session: GameSession) -> tuple[int | None, float]:
    """The agent's action, or None if it resigns, and the seconds that it took."""
    if not session.to_move or not session.to_move.agent:
        raise InputError("it is no machine's turn")
    # Agents are shared between games, so they are not told of a clock. Each move gets its budget as a time limit.
    limit = min(pool.seconds, TimeManager(clock=session.clock).budget(session.state, session.time_left()).fixed)

    def choose(agent: Agent) -> tuple[int | None, float]:
        started = running_seconds()
        if not all(participant.agent for participant in session.players):
            agent = against_person(agent)
        try:
            action = agent.get_move(session.state, limit) if session.planned is None else session.planned
            session.state.play(action)  # Checked here, so that an illegal move is reported as the agent's failure.
        except Resignation:
            action = None
        return action, running_seconds() - started

    return pool.run(session.to_move.agent, session.start.game, choose)


def listen(app: Flask, host: str, port: int) -> BaseWSGIServer:
    """Port 0 is any free one. Call `run` on the result to answer requests."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {reason}; choose another --port or --host") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request has to wait.
    return waitress.create_server(
        app,
        sockets=[listener],
        threads=MOST_WAITING + 8,  # Some threads stay free for requests that need no agent.
        connection_limit=400,
        max_request_body_size=4 * LARGEST_FILE,  # Below this size, `read_body` refuses with a clearer message.
    )
