from benchmarks import engine
from benchmarks.options import main

if __name__ == "__main__":
    main(engine)
