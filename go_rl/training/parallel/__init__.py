"""Private: the gradient step on several ranks, and as a CUDA graph. A first reading may skip it."""
