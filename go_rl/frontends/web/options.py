"""The games and agents that the page can choose from, and making a session from its choice."""

from dataclasses import dataclass, replace

from go_rl.agents.base import Analyser, Tracer
from go_rl.agents.best import BestOptions
from go_rl.agents.classic import MinimaxOptions
from go_rl.agents.levels import FULL_STRENGTH, GENTLE_LEVEL, LEVELS, level_agent
from go_rl.agents.spec import AgentSpec
from go_rl.agents.time_manager import Clock
from go_rl.common.errors import InputError
from go_rl.common.settings import parse_name, setting
from go_rl.frontends.web.agent_pool import AgentPool
from go_rl.frontends.web.open_file import OpenFile
from go_rl.frontends.web.sessions import GameSession, Participant
from go_rl.games import Game, Go, State, TicTacToe, name_for_people

PERSON, AUTOMATIC = "human", "auto"
_LEVELS = {level_agent(level): level for level in LEVELS} | {"best": FULL_STRENGTH}
# The automatic choice is the first that can do the job: a gentle opponent, or a quick analyser.
DEFAULT_AGENTS = (
    level_agent(GENTLE_LEVEL),
    "puct",
    "policy",
    "rave:seconds=1",
    "best",
    "uct:seconds=1",
    "alphabeta",
    "minimax",
    "greedy",
    "random",
    *(level_agent(level) for level in LEVELS if level not in (GENTLE_LEVEL, FULL_STRENGTH)),
)

# `load_game` is not used, since it would run the code of a `python:` name from a request.
_GAMES: dict[str, type[Game]] = {"go": Go, "tictactoe": TicTacToe}
# For each kind of agent: its title on the page, and which kind of analysis it can show.
_KINDS = {
    "best": ("Network with a book and time management", "network"),
    "puct": ("Network with tree search", "network"),
    "policy": ("Network alone", "network"),
    "rave": ("Playouts with RAVE", None),
    "uct": ("Playouts with UCT", None),
    "flatmc": ("Playouts alone", None),
    "deepening": ("Iterative deepening", None),
    "alphabeta": ("Alpha-beta", "steps"),
    "minimax": ("Minimax", "steps"),
    "greedy": ("Greedy", "steps"),
    "patterns": ("Learned patterns", None),
    "table": ("Learned table", None),
    "random": ("Random moves", None),
    "gnugo": ("GNU Go", None),
}


@dataclass(frozen=True)
class NewGameForm:
    """The page's form for a new game."""

    game: str = "go"
    handicap: int = setting(0, "Handicap stones", 0, 9)
    first: str = PERSON
    second: str = AUTOMATIC
    seconds: float = setting(0.0, "Time on each clock; 0 for no limit", 0, 86_400)
    increment: float = setting(0.0, "Seconds added for each move", 0, 3600)
    at: int = setting(0, "The move from which to continue a game", 0)
    keep_later_moves: bool = False  # as the main line, with the new ones as a variation. A file's are always kept.


def describe(spec: AgentSpec) -> dict[str, str | int | None]:
    title, shows = _KINDS.get(spec.kind, ("Machine", None))
    note = ""
    if level := _LEVELS.get(spec.name):
        title = LEVELS[level].name
    elif isinstance(spec.options, MinimaxOptions) and not spec.options.depth:
        note = f"{title} searches 3x3 tic-tac-toe to the end, and larger boards two moves ahead."
        title += ", two moves ahead on large boards"
    if isinstance(spec.options, BestOptions) and spec.options.level < FULL_STRENGTH:
        shows = None  # An agent plays the move that its analysis shows, and this one's would be too strong.
    return {"name": spec.name, "title": title, "shows": shows, "level": level, "note": note}


def choose_analyser(pool: AgentPool, choice: str, shows: str, session: GameSession, player: int = 0) -> str:
    """The agent whose analysis to show. The automatic choice prefers this player's agent, and then the opponent's."""
    playing = [participant.agent for participant in session.players[:: -1 if player else 1] if participant.agent]
    names = [*playing, *pool.names] if choice == AUTOMATIC else [choice]
    if not (able := [name for name in names if name in pool.specs and describe(pool.specs[name])["shows"] == shows]):
        raise InputError("no agent that the server offers shows its thinking in this way")
    try:
        return pool.first_capable(able, session.start.game, Analyser if shows == "network" else Tracer)
    except InputError:
        if choice == AUTOMATIC and shows == "network":
            raise InputError("no network on this server can judge this game") from None
        raise


def participants(*agents: str | None) -> tuple[Participant, Participant]:
    """From agents' names, with None for a person."""
    first, second = (Participant(agent or "Human", agent) for agent in agents)
    return first, second


def named_game(name: str) -> Game:
    return parse_name(name, "game", _GAMES)


def new_session(form: NewGameForm, pool: AgentPool) -> GameSession:
    game = named_game(name_for_people(form.game, form.handicap))
    if form.handicap and not game.scores_points:
        raise InputError("only Go has a handicap")
    return session_from(game.initial_state(form.handicap), form, pool)


def session_from(start: State, form: NewGameForm, pool: AgentPool) -> GameSession:
    """Raises InputError, before anything is played, for an agent that cannot play the game."""
    agents = [
        None if choice == PERSON else pool.first_capable(pool.names if choice == AUTOMATIC else [choice], start.game)
        for choice in (form.first, form.second)
    ]
    return GameSession(start, participants(*agents), Clock(form.seconds, form.increment) if form.seconds else None)


def continued_session(form: NewGameForm, pool: AgentPool, other: GameSession) -> GameSession:
    """A person who plays on in a file takes the name of its player."""
    if form.keep_later_moves and not other.file and other.start.game.scores_points and form.at < len(other.moves):
        other = GameSession.from_file(OpenFile.read(other.sgf()))
    session = session_from(other.start, form, pool).continuing(other, form.at)
    names = session.file.record.names if session.file else ("", "")
    first, second = (
        player if player.agent or not name or name in pool.names else Participant(name)
        for player, name in zip(session.players, names, strict=True)
    )
    return replace(session, players=(first, second))
