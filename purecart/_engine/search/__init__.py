"""The search for the best tree of one or two levels, compiled from the same loops that Python runs."""
