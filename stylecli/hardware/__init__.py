"""Where work runs: compiled kernels, threads, processes and GPUs."""
