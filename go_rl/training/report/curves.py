"""Writing and reading TensorBoard's files. Each is a row of records: a length, a checksum, an event and a checksum."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from PIL.Image import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from go_rl.common.files import writing

Curves = dict[str, tuple[np.ndarray, np.ndarray]]  # by tag: int [N] steps and float [N] values


class EventFile:
    """It is unbuffered. SummaryWriter's thread loses points in a kill, and crashes on a full disk."""

    def __init__(self, folder: Path, step: int) -> None:
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"  # TensorBoard reads them in order of name.
        self._write(step, file_version="brain.Event:2")
        # This hides earlier sessions' points after the saved step, since that work was lost.
        self._write(step + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, values: Mapping[str, float | str | Image], step: int) -> None:
        self._write(step, summary=Summary(value=[_summary(*each).value[0] for each in values.items()]))

    def add_hparams(self, settings: Mapping[str, Any], tags: list[str], step: int) -> None:
        """The HParams tab shows these settings beside the last values of these tags."""
        for each in summary.hparams(dict(settings), dict.fromkeys(tags)):
            self._write(step, summary=each)

    def _write(self, step: int, **content: Any) -> None:
        with writing(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), step=step, **content).SerializeToString())


def _summary(tag: str, value: float | str | Image) -> Summary:
    if isinstance(value, Image):
        return summary.image(tag, np.asarray(value), dataformats="HWC")
    return summary.text(tag, value) if isinstance(value, str) else summary.scalar(tag, value)


def curves_in(folder: Path) -> Curves:
    """The numbers that TensorBoard shows for this folder. Its own reader is ten times slower."""
    points: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for path in sorted(folder.glob("events.out.tfevents.*")):
        for event in _events(path.read_bytes()):
            if event.session_log.status == SessionLog.START:
                for tag, curve in points.items():
                    points[tag] = {step: value for step, value in curve.items() if step < event.step}
            for each in event.summary.value:
                if each.HasField("simple_value"):
                    points[each.tag][event.step] = each.simple_value
    return {tag: (np.array([*curve]), np.array([*curve.values()])) for tag, curve in sorted(points.items()) if curve}


def _events(content: bytes) -> Iterator[Event]:
    """Up to the first that is cut short or damaged."""
    start = 0
    with contextlib.suppress(DecodeError):
        while (end := start + 16 + int.from_bytes(content[start : start + 8], "little")) <= len(content):
            yield Event.FromString(content[start + 12 : end - 4])
            start = end
