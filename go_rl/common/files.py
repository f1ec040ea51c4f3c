"""Finding the packaged files, and writing a file whole or not at all."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent

# A wheel carries checkpoints/, configs/ and data/ inside the package; a clone has them beside it.
PACKAGED = _PACKAGE / "_packaged" if (_PACKAGE / "_packaged").is_dir() else _PACKAGE.parent


def write_atomically(path: Path, content: bytes) -> None:
    """A crash or a full disk leaves the old file as it was."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:  # A failed write does not name its file.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
