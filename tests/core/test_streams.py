import pytest

from stream_app import naca
from tests.core.driving import create, run, sets_of
from tests.folding import FoldedSets, as_floats
from tests.naca.replay import entered, sets_by_naca
from tests.streams import SAMPLED, commands_of


@pytest.mark.parametrize("stream", SAMPLED)
def test_the_sets_are_naca_s_after_every_command(stream):
    creation, *commands = commands_of(stream)
    space, ledger, folded = create(creation), entered(None, creation), FoldedSets()
    for command in commands:
        change, expected = run(space, command), sets_by_naca(entered(ledger, command))
        folded.apply_change(change)
        assert sets_of(space) == expected
        assert folded.equals(expected)
        result = naca.approximate(ledger)
        assert change.models == as_floats(result.models)
        measured = {name: space.structure_measures(name) for name in space.structures}
        assert measured == as_floats(result.structures)
