"""`go-rl data download`, against a server on this machine."""

import io
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from go_rl.records.download import find_source


def packed(game=b"(;SZ[9];B[ee])"):
    buffer, member = io.BytesIO(), tarfile.TarInfo("2018/04/01/1.sgf")
    member.size = len(game)
    with tarfile.open(fileobj=buffer, mode="w:bz2") as tar:
        tar.addfile(member, io.BytesIO(game))
    return buffer.getvalue()


ARCHIVE = packed()


class Handler(BaseHTTPRequestHandler):
    """The first folder of the address says how April's file goes wrong."""

    def do_GET(self):
        self.server.asked.append(self.path)
        fault = self.path.split("/")[1] if "2018_04" in self.path else "none"
        body = {"cut": ARCHIVE[:-5], "unsized": ARCHIVE[:-5], "page": b"<html>", "silent": b""}.get(fault, ARCHIVE)
        self.send_response(404 if fault == "missing" else 200)
        if fault not in ("unsized", "page"):
            self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write(body)
        if fault == "silent":
            self.rfile.read(1)  # until the client gives up

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_sources_name_their_files():
    site, names = find_source("cgos")
    assert f"{site.address}/{names[0]}" == "http://www.yss-aya.com/cgos/9x9/archives/9x9_2015_11.tar.bz2"
    assert (len(names), names[1:3]) == (29, ["9x9_2015_12.tar.bz2", "9x9_2016_01.tar.bz2"])
    site, (name,) = find_source("pro9")
    assert f"{site.address}/{name}" == "http://homepages.cwi.nl/~aeb/go/games/9x9.tgz"
    assert find_source("pro19") == (site, ["games.tgz"])


@pytest.mark.parametrize("source", ["kgs", "cgos:2018-13", "cgos:2015-10", "cgos:2018-04..2018-03"])
def test_a_bad_source_fetches_nothing(go_rl, server, tmp_path, source):
    code, _, errors = go_rl("data", "download", source, "--to", tmp_path, "--mirror", server.address)
    assert (code, source in errors, errors.count("\n"), server.asked) == (1, True, 1, [])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "404"),
        ("cut", "the connection ended"),
        ("unsized", "not a whole archive"),
        ("page", "not a whole archive"),
        ("silent", "timed out"),
    ],
)
def test_a_failed_download_leaves_only_whole_files_and_goes_on_later(go_rl, server, tmp_path, fault, cause):
    command = ("data", "download", "cgos:2018-03..2018-04", "--to", tmp_path, "--mirror")
    assert go_rl(*command[:2], "cgos:2018-03", *command[3:], f"{server.address}/none")[0] == 0
    code, _, errors = go_rl(*command, f"{server.address}/{fault}", "--timeout", 0.2 if fault == "silent" else 30)
    assert (code, cause in errors.splitlines()[-1], os.listdir(tmp_path)) == (1, True, ["9x9_2018_03.tar.bz2"])

    code, output, errors = go_rl(*command, f"{server.address}/none/")
    assert (code, "Hiroshi Yamashita" in errors, "100%" in errors) == (0, True, True)
    assert server.asked[2:] == ["/none/9x9_2018_04.tar.bz2"]
    assert [(tmp_path / path).read_bytes() for path in output.splitlines()] == [ARCHIVE] * 2


def test_a_missing_month_does_not_cost_the_later_ones(go_rl, server, tmp_path):
    mirror = f"{server.address}/missing"
    code, _, errors = go_rl("data", "download", "cgos:2018-04..2018-05", "--to", tmp_path, "--mirror", mirror)
    assert (code, "2018_04" in errors.splitlines()[-1], os.listdir(tmp_path)) == (1, True, ["9x9_2018_05.tar.bz2"])
