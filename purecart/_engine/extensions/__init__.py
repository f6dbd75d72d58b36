"""What the kernels need of numba and it does not offer. Nothing here knows about trees."""
