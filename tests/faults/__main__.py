"""The long run: `python -m tests.faults --faults 200 --seed 1`. It ends at the first breach."""

import argparse
import statistics
import time
from functools import partial

from scripts.servers import Cluster, Worker
from tests.faults.faults import BROKER_LOSSES, FAULTS, freeze_redis
from tests.faults.run import Run

CHECK_EVERY = 10


def schedule(random, names, count):
    """Every kind comes once before any comes again."""
    rounds = (random.sample(names, len(names)) for _ in range(0, count, len(names)))
    return [(name, FAULTS[name]) for names in rounds for name in names][:count]


def inject(cluster, seed, count, only):
    with Run(cluster, seed) as run:
        faults, started = schedule(run.random, only or list(FAULTS), count), time.monotonic()
        if count > len(FAULTS) and not only:
            faults[-2] = "freeze Redis for a minute", partial(freeze_redis, seconds=60)
        for number, (name, fault) in enumerate(faults, 1):
            print(f"{number:4} {name:32}", end="", flush=True)
            began = time.monotonic()
            fault(run)
            run.await_service()
            print(f"{time.monotonic() - began:5.1f} s", flush=True)
            if number % CHECK_EVERY == 0:
                run.verify()
        run.verify(afresh=True)
        minutes = (time.monotonic() - started) / 60
        print(f"{count} faults in {minutes:.1f} min, and nothing lost, doubled or reordered.")
        print(f"{run.publication.records:8,} decisions published")
        for name, total in (*run.checker.counts.items(), *run.load.counts.items()):
            print(f"{total:8,} {name}")


def time_deaths(cluster, seed, count, workers):
    """From SIGKILL until every partition has answered a new command and can be read."""
    seconds = []
    with Run(cluster, seed, settings={}, workers=workers, kind=Worker) as run:
        for _ in range(count):
            run.await_service()
            worker, died = run.random.choice(run.workers), time.monotonic()
            worker.kill()
            if workers == 1:
                worker.start()
            run.await_service()
            seconds.append(time.monotonic() - died)
            worker.start()
        run.verify()
    case = "the only worker is restarted" if workers == 1 else "another worker takes over"
    print(f"Default settings, {case}: service is back in", end=" ")
    print(f"{statistics.median(seconds):.1f} s (median of {count}), at most {max(seconds):.1f} s.")


def time_broker_losses(cluster, seed, count, only):
    """From the signal until clients have had an outcome from every partition, and have read it."""
    with Run(cluster, seed, settings={}, kind=Worker) as run, run.load.without_transactions():
        run.await_service()
        for name in (only or list(BROKER_LOSSES)) * count:
            seconds = BROKER_LOSSES[name](run)
            print(f"Default settings, {name}: service is back in {seconds:.1f} s.", flush=True)
        run.verify()
        failed = len(run.put_off) + run.load.counts["sent again"]
        print(f"{failed} calls of clients with default settings failed meanwhile.")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", choices=FAULTS, metavar="FAULT")
    parser.add_argument("--deaths", type=int, default=0, help="time this many, twice over")
    parser.add_argument("--losses", type=int, default=0, help="time each loss of a broker so often")
    options = parser.parse_args()
    with Cluster(brokers=3) as cluster:
        if options.faults:
            inject(cluster, options.seed, options.faults, options.only)
        if options.losses:
            time_broker_losses(cluster, options.seed, options.losses, options.only)
        for workers in (2, 1) if options.deaths else ():
            time_deaths(cluster, options.seed, options.deaths, workers)


main()
