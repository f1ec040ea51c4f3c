"""Where a run's actors play: in its own process, in others on this machine, or on Ray."""

import contextlib
import logging
from collections.abc import Iterator

from go_rl.common.processes import thread_count
from go_rl.nets.backends.evaluators import in_int16
from go_rl.training.actors.cluster import ray_hosts
from go_rl.training.actors.games import compile_kernels
from go_rl.training.actors.pool import ActorPool, InProcessActor, default_actors, local_hosts
from go_rl.training.parallel import distributed
from go_rl.training.run import Run

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def start_actors(run: Run, count: int | None, ray: str | None) -> Iterator[ActorPool | InProcessActor]:
    """The learner gets the cores that they leave. `ray` is "local" or a cluster's address."""
    plan, learner, device = run.plan, run.learner, run.learner.device
    threads, seed = run.config.selfplay.threads, distributed.own_seed((plan.seed, plan.session))
    if count != 0 and plan.uses_main_module():
        _log.info("Other processes cannot load code from this script or notebook, so self-play runs in this one.")
        count = 0
    if count == 0:
        # With one thread, a run of `steps` does not depend on the number of cores.
        learner.use_threads(1 if run.config.steps else thread_count(distributed.own_cores()))
        yield InProcessActor(str(device), seed)
        return
    with contextlib.ExitStack() as stack:
        if ray:
            connect = distributed.main_only(lambda: stack.enter_context(ray_hosts(ray, count, device, threads)))
            hosts = connect() or local_hosts(0, device)
        else:
            hosts = local_hosts(count or default_actors(device), device, run.config.selfplay.one_process)
        learner.use_threads(thread_count(distributed.own_cores() - hosts.local * threads))
        helper = hosts.device == device.type == "cpu"
        pool = stack.enter_context(contextlib.closing(ActorPool(hosts, seed, helper)))
        # Compiling in this process is not counted against the run's minutes, but waiting for an actor would be.
        compile_kernels(plan.game, learner.network.encoder, run.config.search)
        if hosts.device == "cpu":
            in_int16(learner.averaged.copy("cpu"))
        yield pool
