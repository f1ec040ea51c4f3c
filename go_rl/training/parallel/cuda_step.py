"""A gradient step as a CUDA graph. Launching its thousand kernels one by one takes longer than running them."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from go_rl.common.errors import InputError
from go_rl.nets.backends.cuda_backend import recording, setting_up
from go_rl.nets.losses import Targets
from go_rl.nets.resnet import Block
from go_rl.training.data.game_store import Samples

_PLAIN_CALLS = 2  # Optimisers, libraries and the compiler set themselves up in these, which cannot be recorded.


@contextlib.contextmanager
def first_in_line(device: torch.device) -> Iterator[None]:
    """Within it, this thread's work on a GPU goes first. Otherwise each of its kernels would wait for every actor."""
    if device.type != "cuda":
        yield
        return
    torch.cuda.current_stream(device).synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream(device, priority=-1)):
        yield
    stream.synchronize()


class CudaGraphs:
    """`descend(targets, rate)` for batches of any board size, each size from a graph of its own."""

    def __init__(self, descend: Callable[[Targets, Tensor], dict[str, Tensor]], device: torch.device) -> None:
        self._descend, self._device = descend, device
        self._rate = torch.zeros((), device=device)  # The graphs read it here.
        self._graphs: dict[tuple[int, ...], CudaGraphStep] = {}  # by the shape of the planes

    def __call__(self, samples: Samples, rate: float) -> dict[str, Tensor]:
        self._rate.fill_(rate)
        if (shape := samples.planes.shape) not in self._graphs:
            # Each graph keeps its own memory. Those of smaller boards are recorded again only if they are still used.
            self._graphs = {other: graph for other, graph in self._graphs.items() if other > shape}
            self._graphs[shape] = CudaGraphStep(lambda each: self._descend(each, self._rate), samples, self._device)
        return self._graphs[shape](samples)

    def clear(self) -> None:
        """Call it whenever `descend` would do something else than was recorded."""
        self._graphs.clear()


class CudaGraphStep:
    """Calls `step`, which returns losses, for batches of one shape. After its first calls, it replays a recording.

    The replay runs no Python. So whatever changes between steps must be a tensor that changes in place.
    """

    def __init__(self, step: Callable[[Targets], dict[str, Tensor]], samples: Samples, device: torch.device) -> None:
        self._step, self._device, self._calls = step, device, 0
        self._targets = Targets(*(torch.from_numpy(array).to(device) for array in samples))
        self._stream, self._graph = torch.cuda.Stream(device, priority=-1), torch.cuda.CUDAGraph()
        self._finished = torch.cuda.Event(blocking=True)

    def __call__(self, samples: Samples) -> dict[str, Tensor]:
        """Returns while the GPU is still working."""
        pinned = [torch.from_numpy(array).pin_memory() for array in samples]
        self._finished.synchronize()  # Otherwise, steps would pile up in the GPU's queue.
        for target, source in zip(self._targets, pinned, strict=True):
            target.copy_(source, non_blocking=True)
        if self._calls <= _PLAIN_CALLS:
            self._run_in_python(recorded=self._calls == _PLAIN_CALLS)
        if self._calls >= _PLAIN_CALLS:
            self._graph.replay()
        self._calls += 1
        self._finished.record(torch.cuda.current_stream(self._device))
        return {name: loss.clone() for name, loss in self._losses.items()}

    def _run_in_python(self, recorded: bool) -> None:
        """A recorded step only fills the graph, and changes no weights."""
        context = recording(self._graph, self._stream) if recorded else contextlib.nullcontext()
        with setting_up(self._stream), context, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            self._losses = self._step(self._targets)


def compile_blocks(module: nn.Module) -> None:
    """Blocks share their compiled code, so this is far quicker than compiling the whole module."""
    if not find_spec("triton"):
        raise InputError("learner.compile needs Triton: install it, or add --set learner.compile=false")
    torch._dynamo.config.recompile_limit = 80  # two kinds of block, in two modes, on every board
    for block in module.modules():
        if isinstance(block, Block):
            block.compile(dynamic=False)
