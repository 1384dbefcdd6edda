"""The cuda back end: NVIDIA GPUs, through NVRTC and CuPy."""
