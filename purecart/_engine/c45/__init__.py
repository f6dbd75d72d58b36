"""Growing and pruning the trees of ID3 and C4.5. `growing` and `pruning` are the ways in."""
