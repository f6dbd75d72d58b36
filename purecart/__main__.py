"""`python -m purecart` is the command line."""

import sys

from purecart.cli import main

if __name__ == "__main__":
    sys.exit(main())
