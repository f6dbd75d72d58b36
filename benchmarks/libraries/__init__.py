"""Other libraries under the checker: `python -m benchmarks.libraries`."""
