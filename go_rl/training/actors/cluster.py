"""Running actors on a Ray cluster (Moritz et al., 2018). Only this file knows about Ray."""

import contextlib
import logging
import os
import re
import socket
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from go_rl.common.errors import InputError
from go_rl.training.actors.pool import Hosts, Submit, default_actors

_ANSWER_SECONDS = 5
_MOST_ACTORS = 10_000


class _RayWorker:
    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)


@contextlib.contextmanager
def private_ray() -> Iterator[Any]:
    """The `ray` module. Nodes that it starts meanwhile listen on loopback, and contact nothing outside."""
    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # This applies on Linux too. Without it, Ray replaces 127.0.0.1 by the machine's outward address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_worker_niceness": "0",  # By default, Ray's workers run at a lower priority.
    }
    with mock.patch.dict(os.environ, environment):
        try:
            import ray
        except ImportError:
            raise InputError("--ray needs the extra `cluster`: in a clone, pip install '.[cluster]'") from None
        with (
            mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # if Ray was imported before
            # With the dashboard and usage reports off, this server still asks the clouds' metadata addresses
            # where it runs, and Ray has no setting against that.
            mock.patch("ray._private.node.Node.start_api_server"),
        ):
            yield ray


@contextlib.contextmanager
def ray_hosts(address: str, actors: int | None, device: torch.device, threads: int) -> Iterator[Hosts]:
    """By default, actors fill a cluster's CPUs. They share its GPUs if the learner is on a GPU."""
    if actors and actors > _MOST_ACTORS:
        raise InputError(f"a run has at most {_MOST_ACTORS:,} actors, not {actors:,}")
    with private_ray() as ray:
        options: dict[str, Any] = {}
        if address == "local":
            actors = actors or default_actors(device)
            options = {"num_cpus": actors * threads, "num_gpus": torch.cuda.device_count(), "include_dashboard": False}
        else:
            _check_reachable(address)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except Exception as error:
            raise InputError(f"cannot use Ray at {address}: {' '.join(str(error).split())}") from error
        try:
            yield _hosts(ray, actors, device, threads)
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Raises InputError within seconds, where Ray itself would retry for minutes."""
    import grpc  # which comes with TensorBoard

    host, _, port = address.rpartition(":")
    if "/" in host or not host or not re.fullmatch(r"\d{1,5}", port) or int(port) > 65535:
        raise InputError(f"--ray takes local, or the HOST:PORT of a cluster's head, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _ANSWER_SECONDS).close()
        if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):  # Something else may listen there.
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                grpc.channel_ready_future(channel).result(_ANSWER_SECONDS)
    except (OSError, UnicodeError, grpc.FutureTimeoutError):
        raise InputError(f"no Ray cluster answers at {address}") from None


def _hosts(ray: Any, actors: int | None, device: torch.device, threads: int) -> Hosts:
    nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    room = {name: int(resources.get("CPU", 0)) // threads for name, resources in nodes.items()}
    gpus = {name: int(nodes[name].get("GPU", 0)) for name in room if device.type == "cuda"}
    actors, gpu_share = place_actors(actors, room, gpus)
    kind = ray.remote(num_cpus=threads, num_gpus=gpu_share, scheduling_strategy="SPREAD")(_RayWorker)

    @contextlib.contextmanager
    def start() -> Iterator[Submit]:
        worker = kind.remote()
        try:
            yield lambda *task: worker.call.remote(*task).future()
        finally:
            ray.kill(worker)

    here = ray.get_runtime_context().get_node_id()
    local = 0 if gpu_share and not gpus[here] else min(actors, room[here])
    return Hosts(actors, "cuda" if gpu_share else "cpu", local, start, ray.put)


def place_actors(asked: int | None, room: dict[str, int], gpus: dict[str, int]) -> tuple[int, float]:
    """How many actors to start, and each one's share of a GPU, from each node's room for actors and its GPUs.

    If any node has both, the actors run only on such nodes. Otherwise the share is 0, and they run on CPUs.
    """
    usable = [(room[node], count) for node, count in gpus.items() if count and room[node]]
    if not usable:
        return asked or max(1, sum(room.values())), 0
    capacity = sum(places for places, _ in usable)
    actors, per_gpu = asked or capacity, 1
    while sum(min(places, per_gpu * count) for places, count in usable) < min(actors, capacity):
        per_gpu += 1
    return actors, 1000 // per_gpu / 1000
