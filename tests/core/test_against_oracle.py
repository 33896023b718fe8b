import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from stream_app import Refusal
from tests.core.driving import assert_same_table, create, run, sets_of
from tests.folding import FoldedSets, as_floats
from tests.histories import next_commands, spoilt_upserts
from tests.oracle import CASE_NAMES, Oracle, read_case
from tests.strategies import creations, seeded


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
        if data.draw(st.sampled_from([False] * 5 + [True])):
            spoilt, code = data.draw(spoilt_upserts(self.oracle))
            with pytest.raises(Refusal) as refusal:
                run(self.space, spoilt)
            assert refusal.value.code == code
        command, before = data.draw(next_commands(self.oracle)), self.oracle.ids
        self.oracle.apply(command)
        change, ids = run(self.space, command), self.oracle.ids
        self.folded.apply_change(change)
        assert list(change.joined or ()) == [x for x in ids if x not in before]
        assert list(change.left or ()) == [x for x in before if x not in ids]
        assert change.models == as_floats(self.oracle.measures())

    @invariant()
    def equals_the_oracle(self):
        assert self.space.objects == self.oracle.ids
        assert sets_of(self.space) == self.oracle.sets()
        assert_same_table(self.space, self.oracle)
        assert self.folded.equals(self.oracle.sets())
        measured = {name: self.space.structure_measures(name) for name in self.space.structures}
        assert measured == as_floats(self.oracle.structure_measures())


TestAllCommands = AllCommands.TestCase
TestAllCommands.settings = settings(seeded(40), stateful_step_count=16)
