from benchmarks import interfaces
from benchmarks.options import main

if __name__ == "__main__":
    main(interfaces)
