"""Which comparisons the installed scikit-learn can serve as the reference for."""

import sklearn

# Version 1.6 refuses gaps under absolute error, misses some best splits there and on gaps, and draws a
# forest's rows without regard to their weights. With gaps, its leaves may count other rows than those that
# its own `apply` sends there, and it parts values within 1e-7. None of that is so in 1.9.
IS_RECENT = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)
