"""Set go-rl up in .venv, and train or test it. This needs only Python, on Linux, macOS or Windows."""

import argparse
import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = Path(".venv", "Scripts" if os.name == "nt" else "bin")
OLDEST, NEWEST = (3, 11), (3, 14)  # No later Python has wheels of torch and onnxruntime yet.
RUNS = "runs/first"

_log = logging.getLogger(__name__)


def run(*command: object) -> None:
    """Run a command in the repository's folder, and stop if it fails."""
    if code := subprocess.call([str(word) for word in command], cwd=ROOT):
        sys.exit(code)


def python(*arguments: str) -> None:
    run(ROOT / PROGRAMS / "python", *arguments)


def install(extra: str = "") -> None:
    """Install go-rl with one of its extras, unless that has been done since the requirements last changed."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = ROOT / ".venv" / f".installed-{extra or 'plain'}"
    if stamp.exists() and stamp.read_bytes() == requirements:
        return
    if not shutil.which("pip", path=ROOT / PROGRAMS):
        if not OLDEST <= sys.version_info[:2] <= NEWEST:
            sys.exit("go-rl needs Python {}.{} to {}.{}, but this is {}.{}".format(*OLDEST, *NEWEST, *sys.version_info))
        run(sys.executable, "-m", "venv", ".venv")
    python("-m", "pip", "install", "--constraint", "constraints.txt", "--editable", f".[{extra}]" if extra else ".")
    stamp.write_bytes(requirements)


def train(runs: str) -> None:
    has_gnugo = shutil.which("gnugo") or shutil.which("/usr/games/gnugo")
    opponent = "gnugo:level=10" if has_gnugo else "alphabeta:depth=2"
    first, second = f"{runs}/supervised", f"{runs}/selfplay"
    player = f"puct:checkpoint={second}/latest.pt"
    _log.info("== 1 of 3: a minute of learning from the packaged games")
    python("scripts/train_supervised.py", "--run", first, "--minutes", "1.25")
    _log.info("== 2 of 3: two minutes of self-play from that network")
    python("scripts/train_selfplay.py", "--run", second, "--init", f"{first}/latest.pt", "--minutes", "2.25")
    _log.info(f"== 3 of 3: a short match against {'GNU Go' if has_gnugo else 'alpha-beta (GNU Go is not installed)'}")
    python("-m", "go_rl", "match", player, opponent, "--games", "8", "--jobs", "2")
    _log.info("\nWhat to type next:")
    _log.info(f"  {PROGRAMS / 'tensorboard'} --logdir {runs}    # see the curves")
    _log.info(f"  {PROGRAMS / 'go-rl'} train-selfplay --run {second} --minutes 20    # train it further")
    _log.info(f"  {PROGRAMS / 'go-rl'} play {player}    # play it in the terminal")


def test(marks: str) -> None:
    python("-m", "pytest", "--numprocesses", "2", "--dist", "worksteal", "-m", marks)


def lint() -> None:
    python("-m", "ruff", "check", ".")
    python("-m", "ruff", "format", "--check", ".")
    python("-m", "mypy")


def main() -> None:
    options: argparse.Namespace
    tasks = {  # the extra that each needs, and what it then does
        "setup": ("", lambda: python("-m", "go_rl", "compile")),
        "train": ("", lambda: train(options.runs)),
        "test": ("test", lambda: test("not slow")),
        "setup-dev": ("dev", lambda: None),
        "test-slow": ("dev", lambda: test("slow")),
        "lint": ("dev", lint),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--runs", default=RUNS, metavar="DIR", help=f"where train keeps its runs (default: {RUNS})")
    options = parser.parse_args()
    extra, action = tasks[options.task]
    install(extra)
    action()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C also reaches the running command, which needs time to save.
    main()
