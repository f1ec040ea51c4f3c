"""Private: the gradient step on several threads or ranks, and as a CUDA graph. A first reading may skip it."""
