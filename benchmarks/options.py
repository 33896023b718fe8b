"""The options that the benchmarks share."""

import argparse
from types import ModuleType


def main(suite: ModuleType) -> None:
    parser = argparse.ArgumentParser(f"python -m {suite.__name__}", description=suite.__doc__)
    parser.add_argument("--quick", action="store_true", help="check the answers on small inputs")
    parser.add_argument("--only", nargs="+", choices=suite.PARTS, default=suite.PARTS)
    arguments = parser.parse_args()
    suite.run(arguments.quick, arguments.only)
