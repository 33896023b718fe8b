import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.core.driving import create, run, sets_of
from tests.folding import FoldedSets, as_floats
from tests.oracle import CASE_NAMES, Oracle, read_case
from tests.strategies import creations, next_commands, seeded


@pytest.mark.parametrize("name", CASE_NAMES)
def test_case(name):
    (creation, *commands), expected = read_case(name)
    space = create(creation)
    for version, command in enumerate(commands, 2):
        run(space, command)
        assert sets_of(space) == expected[version]


class AllCommands(RuleBasedStateMachine):
    @initialize(command=creations())
    def start(self, command):
        self.space, self.oracle, self.folded = create(command), Oracle(), FoldedSets()
        self.oracle.apply(command)

    @rule(data=st.data())
    def step(self, data):
        command = data.draw(next_commands(self.oracle))
        self.oracle.apply(command)
        change = run(self.space, command)
        for moved in change.sets:
            added, removed = list(moved.added), list(moved.removed)
            assert added or removed
            self.folded.apply(moved.model, moved.label, moved.side, added, removed, moved.size)
        assert change.models == as_floats(self.oracle.measures())

    @invariant()
    def equals_the_oracle(self):
        assert self.space.objects == self.oracle.ids
        assert sets_of(self.space) == self.oracle.sets()
        assert self.folded.equals(self.oracle.sets())
        measured = {name: self.space.structure_measures(name) for name in self.space.structures}
        assert measured == as_floats(self.oracle.structure_measures())


TestAllCommands = AllCommands.TestCase
TestAllCommands.settings = settings(seeded(80), stateful_step_count=12)
