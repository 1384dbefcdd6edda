"""The cpu back end: SIMD lanes, through LLVM."""
