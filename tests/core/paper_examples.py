"""Examples 1 to 5 of the paper on adding structures, as commands and the sets that it prints.

The case `students` adds a5 to a8 in turn, whereas each example adds one of them to Table 1.
"""

from tests.oracle import read_case

# The paper's target set X.
TARGET = "2"

_COMMANDS = read_case("students")[0]
_TABLE_1, (_A5, _A6, _A7, _A8) = _COMMANDS[:5], _COMMANDS[5:]


def _students(*numbers):
    return [f"x{number}" for number in numbers]


_EVERYONE = _students(*range(1, 9))

# By name: the commands, for the space "students", and the target's sets by model and side.
EXAMPLES = {
    "example-1": (
        _TABLE_1,
        {
            ("optimistic", "lower"): _students(2, 3, 6),
            ("optimistic", "upper"): _students(2, 3, 4, 5, 6),
            ("pessimistic", "lower"): _students(2),
            ("pessimistic", "upper"): _EVERYONE,
        },
    ),
    "example-2": ([*_TABLE_1, _A5], {("optimistic", "lower"): _students(2, 3, 5, 6)}),
    "example-3": ([*_TABLE_1, _A6], {("optimistic", "upper"): _students(2, 3, 5, 6)}),
    "example-4": ([*_TABLE_1, _A7], {("pessimistic", "lower"): []}),
    "example-5": (
        [*_TABLE_1, _A8],
        {("pessimistic", "lower"): [], ("pessimistic", "upper"): _EVERYONE},
    ),
}
