"""Where batches go: numpy, torch, CUDA or JAX."""
