"""A real `publish` beside the load, and the check of its topic."""

from tests.connectors.deciding import Publishing, Truth, folded, records_on
from tests.faults.checker import require


class Publication:
    """Of a space that is deleted now and then."""

    def __init__(self, environment, deployment, scripts):
        script = next(each for each in scripts if each.deletes)
        self._environment, self._truth = environment, Truth(script)
        self._address, self._topic = deployment.kafka, f"{deployment.prefix}-decisions"
        self._arguments = script.space, "--topic", self._topic
        self.process, self.records = self._started(), 0

    def start_another(self):
        """Return the one that it takes over from."""
        earlier, self.process = self.process, self._started()
        return earlier

    def is_up_to_date(self):
        require(self.process.running, f"publish gave up:\n{self.process.log_file.read_text()}")
        records = records_on(self._address, self._topic)
        self.records = len(records)
        return folded(records, self._truth) == self._truth.at()

    def close(self):
        self.process.kill()

    def _started(self):
        (process := Publishing(self._environment, *self._arguments)).start()
        return process
