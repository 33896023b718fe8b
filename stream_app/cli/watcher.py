"""Turns the steps of a load into progress. It imports the table readers, so import it late."""

from stream_app.client.loading import Watcher
from stream_app.service.ports import Event, Progress
from stream_app.tables.planning import Plan


class LoadProgress(Watcher):
    def __init__(self, progress: Progress) -> None:
        self._progress, self._done, self._total = progress, 0, 0

    def planned(self, plan: Plan) -> None:
        self._total = len(plan.structures)
        self._report()

    def sent(self, outcome: Event) -> None:
        self._done += outcome["cause"]["type"] == "add_structure"
        self._report()

    def _report(self) -> None:
        self._progress("Adding structures", self._done, self._total)
