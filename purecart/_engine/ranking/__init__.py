"""The compiled ranker, whose results equal those of `data/ranks.py`."""
