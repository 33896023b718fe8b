from benchmarks import ageing
from benchmarks.options import main

if __name__ == "__main__":
    main(ageing)
