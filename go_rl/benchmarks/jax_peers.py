"""pgx's 9x9 Go, and mctx's Gumbel search on it. JAX's compiling is not timed."""

import importlib
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from go_rl.common.processes import Worker


def on_one_core(measure: Callable[..., float], *arguments: Any) -> float:
    """In a process of its own, since JAX starts a thread for each core that it may use."""
    with Worker() as pool:
        return pool.submit(_measure_on_one_core, measure, *arguments).result()


def _measure_on_one_core(measure: Callable[..., float], *arguments: Any) -> float:
    os.environ["JAX_PLATFORMS"] = "cpu"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    return measure(*arguments)


def _start(games: int) -> tuple[Any, Any, Any]:
    jax, rules = importlib.import_module("jax"), importlib.import_module("pgx").make("go_9x9")
    return jax, jax.vmap(rules.step), jax.vmap(rules.init)(jax.random.split(jax.random.key(0), games))


def _rate(jax: Any, advance: Callable[[Any, Any], Any], states: Any, inputs: Any) -> float:
    """Calls of `advance` a second."""
    advance = jax.jit(advance)
    jax.block_until_ready(advance(advance(states, inputs[0]), inputs[1]))
    started = time.process_time()
    for each in inputs:
        states = advance(states, each)
    jax.block_until_ready(states)
    return len(inputs) / (time.process_time() - started)


def step_rate(turns: np.ndarray) -> float:
    """Steps a second, of int [moves, games] actions. The observation is dropped, so it is never computed."""
    jax, step, start = _start(turns.shape[1])
    advance = lambda states, actions: step(states, actions).replace(observation=states.observation)  # noqa: E731
    return turns.shape[1] * _rate(jax, advance, start, turns.astype(np.int32))


def selfplay_rate(blocks: int, channels: int, games: int, simulations: int, candidates: int) -> float:
    """Evaluations a second, over the first 30 moves."""
    (jax, step, start), mctx = _start(games), importlib.import_module("mctx")
    network, where = _tower(jax, start.observation.shape[-1], blocks, channels), jax.numpy.where

    def expand(_: None, key: Any, actions: Any, parents: Any) -> tuple[Any, Any]:
        states = step(parents, actions)
        logits, values = network(states)
        rewards, going = states.rewards[np.arange(games), parents.current_player], ~states.terminated
        return mctx.RecurrentFnOutput(
            reward=rewards, discount=-1.0 * going, prior_logits=logits, value=where(going, values, 0)
        ), states

    def move(states: Any, key: Any) -> Any:
        logits, values = network(states)
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
        found = mctx.gumbel_muzero_policy(
            None, key, root, expand, simulations, ~states.legal_action_mask, max_num_considered_actions=candidates
        )
        return step(states, found.action)

    return games * (simulations + 1) * _rate(jax, move, start, jax.random.split(jax.random.key(1), 30))


def _tower(jax: Any, planes: int, blocks: int, channels: int) -> Callable[[Any], tuple[Any, Any]]:
    """Our network's convolutions with random weights, from states to logits and values. Its heads are cheaper."""
    rng, relu = np.random.default_rng(0), jax.nn.relu

    def convolution(inputs: int, outputs: int, kernel: int = 3) -> Callable[[Any], Any]:
        weights = rng.normal(0, 1 / kernel / inputs**0.5, (kernel, kernel, inputs, outputs)).astype(np.float32)
        layout = ("NHWC", "HWIO", "NHWC")
        return lambda features: jax.lax.conv_general_dilated(features, weights, (1, 1), "SAME", None, None, layout)

    stem, last, head = convolution(planes, channels), convolution(channels, channels, 1), convolution(channels, 2, 1)
    pairs = [(convolution(channels, channels), convolution(channels, channels)) for _ in range(blocks)]

    def forward(states: Any) -> tuple[Any, Any]:
        features = relu(stem(states.observation.astype(np.float32)))
        for first, second in pairs:
            features = relu(features + second(relu(first(features))))
        points = head(relu(last(features))).reshape(len(features), -1, 2)
        logits = jax.numpy.pad(points[..., 0], ((0, 0), (0, 1)))
        return jax.numpy.where(states.legal_action_mask, logits, -1e9), jax.numpy.tanh(points[..., 1].mean(axis=1))

    return forward
