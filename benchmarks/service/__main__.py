import argparse

from benchmarks import service

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.service", description=service.__doc__)
    parser.add_argument("--quick", action="store_true", help="check the answers on small inputs")
    parser.add_argument("--only", nargs="+", choices=service.PARTS, default=service.PARTS)
    arguments = parser.parse_args()
    service.run(arguments.quick, arguments.only)
