"""Branch and bound: the tree that `definition` gives, without looking at most of the others."""
