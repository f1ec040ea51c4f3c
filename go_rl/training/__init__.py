"""Private: datasets, the learner, runs, and the two ways to train."""
