import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "lengths"), [([], "3.0 "), (["--extend"], "1.0 3.0 ")])
def test_each_length_is_a_new_run_or_extends_a_copy_of_the_last(flags, lengths, tmp_path, monkeypatch, capsys):
    def note_the_minutes(command):
        options = dict(word.split("=", 1) for word in command if word.startswith("--"))
        (run := Path(options["--run"])).mkdir(exist_ok=True)
        shutil.copy(ROOT / "checkpoints/go9-small.pt", run / "latest.pt")
        with (run / "minutes").open("a") as file:
            file.write(options["--minutes"] + " ")
        return 0

    script = str(ROOT / "scripts/strength_curve.py")
    arguments = ["--minutes", "3", "1", "--visits", "4", "--games", "2", "--opponent", "chance=random"]
    monkeypatch.setattr(subprocess, "call", note_the_minutes)
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path), *arguments, *flags])
    runpy.run_path(script, run_name="__main__")
    assert [(tmp_path / run / "minutes").read_text() for run in ("1-minutes", "3-minutes")] == ["1.0 ", lengths]
    assert "After 3 minutes: 2 won" in capsys.readouterr().out
    assert (tmp_path / "strength.png").read_bytes().startswith(b"\x89PNG")
