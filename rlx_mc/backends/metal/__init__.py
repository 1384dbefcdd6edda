"""The metal back end: Apple GPUs, through MLX."""
