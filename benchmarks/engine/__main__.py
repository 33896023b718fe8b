import argparse

from benchmarks import engine

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.engine", description=engine.__doc__)
    parser.add_argument("--quick", action="store_true", help="check the answers on small inputs")
    parser.add_argument("--only", nargs="+", choices=engine.PARTS, default=engine.PARTS)
    arguments = parser.parse_args()
    engine.run(arguments.quick, arguments.only)
