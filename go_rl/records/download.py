"""Fetching the public collections of games."""

import http.client
import io
import logging
import re
import tarfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from go_rl.common.errors import InputError
from go_rl.common.files import write_atomically
from go_rl.records.sources import MOST_FILE_BYTES, READ_ERRORS, most_unpacked_bytes

_log = logging.getLogger(__name__)


class Site(NamedTuple):
    address: str
    credit: str


CGOS = Site(
    "http://www.yss-aya.com/cgos/9x9/archives",
    "Games from the Computer Go Server, run by Hiroshi Yamashita, and played by many authors' engines.",
)
CWI = Site("http://homepages.cwi.nl/~aeb/go/games", "Professional games from Andries Brouwer's collection at CWI.")

_PROFESSIONAL = {"pro9": "9x9.tgz", "pro19": "games.tgz"}
_FIRST_MONTH, _LAST_DEFAULT_MONTH = "2015-11", "2018-03"
_MONTH = r"(20\d\d)[-_](0[1-9]|1[0-2])"


def find_source(source: str) -> tuple[Site, list[str]]:
    """The site and the file names for `pro9`, `pro19`, `cgos`, `cgos:2018-04` or `cgos:2018-01..2018-04`."""
    if source in _PROFESSIONAL:
        return CWI, [_PROFESSIONAL[source]]
    named = f"cgos:{_FIRST_MONTH}..{_LAST_DEFAULT_MONTH}" if source == "cgos" else source
    if not re.fullmatch(rf"cgos:{_MONTH}(\.\.{_MONTH})?", named):
        raise InputError(f"unknown source {source!r}: choose pro9, pro19, cgos, cgos:2018-04 or cgos:2018-01..2018-04")
    months = [12 * int(year) + int(month) - 1 for year, month in re.findall(_MONTH, f"{_FIRST_MONTH} {named}")]
    if months != sorted(months):
        raise InputError(f"the months of {source!r} must be in order, and from {_FIRST_MONTH} on")
    return CGOS, [f"9x9_{month // 12}_{month % 12 + 1:02}.tar.bz2" for month in range(months[1], months[-1] + 1)]


def download(source: str, folder: Path, mirror: str | None, timeout: float) -> None:
    """Fetch the files that `folder` lacks, saving each only when it is complete. Raises InputError on failure."""
    site, names = find_source(source)
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError(f"a mirror's address starts with http:// or https://, and {mirror!r} does not")
    _log.info(site.credit)
    missing = []
    for name in names:
        path, address = folder / name, f"{(mirror or site.address).rstrip('/')}/{name}"
        if not path.exists():
            try:
                content = _fetch(address, name, timeout)
                _check_archive(content)
            except (*READ_ERRORS, http.client.HTTPException) as error:
                if isinstance(error, urllib.error.HTTPError) and error.code == 404:  # Later months may be there.
                    missing.append(address)
                    continue
                cause = " ".join(str(error.reason if type(error) is urllib.error.URLError else error).split())
                raise InputError(f"cannot download {address}: {cause}. The same command goes on from there") from None
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        print(path)
    if missing:
        others = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(f"the server does not have {missing[0]}{others} (HTTP 404)")


def _fetch(address: str, name: str, timeout: float) -> bytes:
    with urllib.request.urlopen(address, timeout=min(timeout, 86_400)) as response:  # Sockets have a limit.
        content, promised = bytearray(), response.length
        with tqdm(desc=name, total=promised, unit="B", unit_scale=True) as bar:
            while piece := response.read1(2**16):
                content += piece
                bar.update(len(piece))
                if len(content) > MOST_FILE_BYTES:
                    raise InputError(f"it is larger than {MOST_FILE_BYTES:,} bytes")
    if promised and len(content) < promised:
        raise InputError(f"the connection ended after {len(content):,} of {promised:,} bytes")
    return bytes(content)


def _check_archive(content: bytes) -> None:
    """Decompress it to verify its checksums. A server may omit the length, or send a web page instead of the file."""
    try:
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            assert tar.fileobj is not None
            while tar.fileobj.read(2**20):
                if tar.fileobj.tell() > most_unpacked_bytes(len(content)):
                    raise tarfile.ReadError
    except READ_ERRORS:
        raise InputError("what the server sent is not a whole archive of games") from None
