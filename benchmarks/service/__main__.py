from benchmarks import service
from benchmarks.options import main

if __name__ == "__main__":
    main(service)
