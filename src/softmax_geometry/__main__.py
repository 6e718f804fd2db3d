"""``python -m softmax_geometry`` is the ``softmax-geometry`` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
