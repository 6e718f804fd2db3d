"""Time the package beside its peers."""

import argparse
import os
from importlib import import_module

NAMES = ("arrays", "growth", "memory", "report", "steering")


def main() -> None:
    """Run the benchmark named on the command line, or all of them."""
    parser = argparse.ArgumentParser("python -m softmax_geometry.benchmarks", description=__doc__)
    parser.add_argument("name", nargs="?", choices=NAMES)
    chosen = parser.parse_args().name
    print(f"{os.cpu_count()} cores. Each time is the best of several.")
    for name in [chosen] if chosen else NAMES:
        import_module(f"{__package__}.{name}").run()


if __name__ == "__main__":
    main()
