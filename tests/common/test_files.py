import hashlib
import os
from pathlib import Path

import pytest

from go_rl.common.errors import InputError
from go_rl.common.files import read_text, write_atomically
from go_rl.common.plugins import code_digests

USED = {
    "mine.py": "import go_rl, helper\nfrom parts.deep import leaf\nopen('model.pt'), f'net{1}.npy', '.', '/', ''",
    "helper.py": "import mine\nPath(__file__).parent / 'weights' / 'last.bin'",
    "parts/__init__.py": "",
    "parts/deep/leaf.py": "from .. import shared\nfrom .twig import thing",
    "parts/deep/twig.py": "a syntax error",
    "parts/shared.py": "",
    "model.pt": "1",
    "net1.npy": "2",
    "weights/last.bin": "3",
}
UNUSED = ["other.py", "thesis.tex", "run/latest.pt", "weights/older.bin", "__pycache__/helper.pyc"]


@pytest.mark.parametrize("name", ["python:mine.py:Net", "python:mine.Net"])
def test_code_is_digested_with_the_neighbours_that_it_uses_and_no_others(name, tmp_path, monkeypatch):
    for path, text in (USED | dict.fromkeys(UNUSED, "")).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [])  # Other tests leave folders there that hold a mine.py.
    expected = {tmp_path / path: hashlib.sha256(text.encode()).hexdigest() for path, text in USED.items()}
    assert code_digests(name) == expected


def test_libraries_are_not_digested():
    assert code_digests("python:go_rl.games.Go") == code_digests("python:numpy.ones") == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_text_is_utf_8(encoding, tmp_path):
    (tmp_path / "file").write_bytes("a\né".encode(encoding))
    assert read_text(tmp_path / "file", "recipe") == "a\né"


@pytest.mark.parametrize(("encoding", "cause"), [("utf-16", "UTF-16"), ("utf-16-le", "UTF-16"), ("latin-1", "line 2")])
def test_other_text_must_be_saved_as_utf_8(encoding, cause, tmp_path):
    (tmp_path / "file").write_bytes("a\né".encode(encoding))
    with pytest.raises(InputError, match=f"{cause}.*save it as UTF-8"):
        read_text(tmp_path / "file", "recipe")


@pytest.mark.skipif(os.name == "nt", reason="it needs links and devices")
def test_writing_keeps_a_link_a_mode_and_a_stream(tmp_path):
    file, link, pipe = tmp_path / "file", tmp_path / "link", tmp_path / "pipe"
    file.touch(0o600)
    link.symlink_to(file)
    write_atomically(link, b"new")
    assert (link.is_symlink(), file.read_bytes(), file.stat().st_mode & 0o777) == (True, b"new", 0o600)
    with file.open("ab") as redirected:
        write_atomically(Path(f"/dev/fd/{redirected.fileno()}"), b"er")
    assert file.read_bytes() == b"newer"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"piped")
        assert (reader.read(), pipe.is_fifo()) == (b"piped", True)
