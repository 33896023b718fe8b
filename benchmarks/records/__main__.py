from benchmarks import records
from benchmarks.options import main

if __name__ == "__main__":
    main(records)
