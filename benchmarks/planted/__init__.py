"""Faults planted in a small learner, which measure the conformance suite."""
