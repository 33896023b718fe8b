"""Roughstream and its peers side by side, answers checked. Run `python -m benchmarks`."""

import argparse

from benchmarks import ageing, engine, interfaces, learning, records, service, tolerance

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="check the answers on small inputs")
    quick = parser.parse_args().quick
    for suite in (engine, records, learning, service, ageing, interfaces):
        suite.run(quick)
    if not quick:
        tolerance.main()
