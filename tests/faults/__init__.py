"""Faults against real Kafka and Redis, and a checker that trusts none of the product's readers.

commands    a seeded stream of commands for one space
load        the senders and readers that never stop
trapped     the real worker, wrapped so that it can be made to fail at a chosen step
forked      starts such workers quickly
faults      what is done to workers, Kafka and Redis
compacting  a compaction that is killed at a chosen step
roles       which broker leads, coordinates or controls
transcript  the two topics, as librdkafka reads them
checker     the promise, held against the transcript, Redis and NACA
run         all of it together; `python -m tests.faults` is the long run
"""
