"""Gumbel search against DeepMind's mctx. Every budget here ends on a whole round."""

from collections import Counter

import numpy as np
import pytest
from bandit import BanditSearch

pytestmark = pytest.mark.slow


@pytest.fixture
def mctx():
    """The extra `dev` installs it. It is imported here, so that the quick tests run without it."""
    import mctx

    return mctx


@pytest.mark.parametrize("candidates", [2, 3, 4, 5, 6, 8, 11, 16])
def test_the_schedule_of_visits_is_the_same(candidates, mctx, rng):
    from mctx._src.seq_halving import get_sequence_of_considered_visits

    compared = 0
    for budget in range(candidates, 65):
        expected = get_sequence_of_considered_visits(candidates, budget)  # each simulation's move's visits so far
        *earlier, last = Counter(expected).values()  # the sizes of the rounds
        if last == 2 and (not earlier or earlier[-1] <= 5):
            q = rng.uniform(-1, 1, 20)
            search = BanditSearch(rng.dirichlet(np.ones(20)), q, candidates=candidates, simulations=budget)
            visited = [move for step in search.steps for move in step]
            assert tuple(visited[:index].count(move) for index, move in enumerate(visited)) == expected
            compared += 1
    assert compared > 5


@pytest.mark.parametrize(
    ("candidates", "budget", "c_scale"), [(6, 11, 1.2), (4, 8, 0.1), (8, 24, 0.05), (16, 32, 0.1), (4, 4, 0.1)]
)
def test_visits_moves_and_targets_are_the_same(candidates, budget, c_scale, mctx, rng):
    import jax
    from mctx._src.seq_halving import get_sequence_of_considered_visits

    trees, moves = 20, 18
    priors, q = rng.dirichlet(np.ones(moves), trees), rng.uniform(-0.5, 0.5, (trees, moves))
    values, logits = rng.uniform(-0.5, 0.5, trees), jax.numpy.log(priors)

    def expand(parameters, key, actions, embedding):
        """The child's value is for the opponent, hence the discount of -1."""
        zeros, child_values = jax.numpy.zeros(trees), -jax.numpy.asarray(q)[np.arange(trees), actions]
        return mctx.RecurrentFnOutput(reward=zeros, discount=zeros - 1, prior_logits=logits, value=child_values), zeros

    def qtransform(tree, node):
        """mctx's own, except partway through a round.

        There mctx's sigma already counts the round's first visit, while ours stays as it was when the round began.
        That can change which of two nearly equal candidates is dropped. The final move and target are not adjusted.
        """
        counts, schedule = tree.children_visits[node], get_sequence_of_considered_visits(candidates, budget)
        before_round = jax.numpy.array([*schedule, schedule[-1] + 1])[counts.sum()]
        scaled = mctx.qtransform_completed_by_mix_value(tree, node, value_scale=c_scale, rescale_values=False)
        return scaled * (50 + before_round) / (50 + counts.max())

    expected = mctx.gumbel_muzero_policy(
        params=(),
        rng_key=jax.random.PRNGKey(0),
        root=mctx.RootFnOutput(prior_logits=logits, value=jax.numpy.asarray(values), embedding=jax.numpy.zeros(trees)),
        recurrent_fn=expand,
        num_simulations=budget,
        max_depth=1,
        max_num_considered_actions=candidates,
        qtransform=qtransform,
    )
    noise, visits = np.asarray(expected.search_tree.extra_data.root_gumbel), expected.search_tree.summary().visit_counts
    settings = {"candidates": candidates, "simulations": budget, "value_scale": c_scale}
    for tree in range(trees):
        search = BanditSearch(priors[tree], q[tree], values[tree], noise[tree], **settings)
        assert (search.visits, search.action) == (visits[tree].tolist(), expected.action[tree])
        assert search.target == pytest.approx(np.asarray(expected.action_weights[tree]), abs=1e-5)
