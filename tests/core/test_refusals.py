"""Bad input names its cause and changes nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from stream_app import Code, NotFound, Refusal, Space
from stream_app.core import space as space_module
from stream_app.core.analysis import candidates, classification
from stream_app.core.limits import LIMITS
from tests.core.driving import TOLERANCE, sets_of

INF = float("inf")
CELLS = [1, 2, 3]
ROW = {"p": [1], "t": [1]}


def bins(**fields):
    return {"kind": "bins", **fields}


def creating(decision=("a", "b"), beta=0, **options):
    return lambda space: Space(decision, beta, **options)


def calling(method, *arguments, **options):
    return lambda space: getattr(space, method)(*arguments, **options)


def adding(cells, relation=None):
    return calling("add", "q", cells, relation)


REFUSALS = {
    Code.INVALID: [
        (creating(beta=0.5), "beta: Input should be less than 0.5 (got 0.5)"),
        (creating(beta=-0.1), "beta: Input should be greater than or equal to 0"),
        (creating(beta="0.1"), "beta: Input should be a valid number (got '0.1')"),
        (creating(beta=float("nan")), "beta: Input should be a finite number"),
        (creating(min_support=0), "min_support: Input should be greater than or equal to 1"),
        (creating(models=[]), "models: List should have at least 1 item"),
        (creating(models=None), "models: Input should be a valid list"),
        (creating(models="majority"), "(got 'majority')"),
        (creating(models="consensus:0.5"), "θ must be above 0.5 and at most 1"),
        (creating(models=["consensus:0.8", "consensus:0.80"]), "a model is listed twice"),
        (calling("add", "", CELLS), "structure name: String should have at least 1 character"),
        (calling("add", "n" * 501, CELLS), "structure name: String should have at most 500"),
        (adding({5: CELLS}), "column name: Input should be a valid string (got 5)"),
        (adding(pd.DataFrame({"": CELLS})), "column name: String should have at least 1"),
        (adding(pa.table([CELLS] * 2, names=["a", "a"])), "the table has 2 columns named 'a'"),
        (adding({}), "a structure needs at least one column"),
        (adding(CELLS, "bins"), "a relation is an object such as {"),
        (adding(CELLS, {"kind": "bin"}), "'equivalence', 'bins', 'tolerance'"),
        (adding(CELLS, bins()), "bins need either edges or count"),
        (adding(CELLS, bins(cont=3)), "cont: unknown field"),
        (adding(CELLS, bins(count=0)), "greater than or equal to 1 (got 0)"),
        (adding(CELLS, bins(count=2, edges=[1])), "cannot have both edges and count"),
        (adding(CELLS, bins(edges=[1, 1.0])), "edges must increase"),
        (adding(CELLS, bins(count={"r": 2})), "the bins name 'r', which is not a column"),
        (adding(CELLS, {"kind": "tolerance"}), "similarity: Field required"),
        (adding(CELLS, TOLERANCE | {"similarity": 1.1}), "similarity: Input should be less"),
        (adding(CELLS, TOLERANCE | {"min_agree": 0.5}), "min_agree: Input should be greater"),
        (adding(CELLS, TOLERANCE | {"max_oppose": 0.5}), "max_oppose: Input should be less"),
        (adding(CELLS, TOLERANCE | {"max_unknown": 0.5}), "max_unknown: Input should be less"),
        (calling("add_objects", ["w"], ["c"], {"p": [1]}), "'t' needs values for exactly ['t']"),
        (calling("label_objects", ["x"]), "labels must map each object's id to its label"),
        (calling("classify", pa.table({"t": [1]})), "'p' needs values for exactly ['p']"),
        (lambda space: Space(["a"], 0).classify({}), "no structures to classify with"),
        (calling("rank", {"q": CELLS}), "candidate 'q' must be (columns, relation or None)"),
        (calling("rules", limit=-1), "limit must be a whole number, 0 or more (got -1)"),
        (calling("rules", "a"), "min_support must be a whole number, 0 or more (got 'a')"),
    ],
    Code.BAD_VALUE: [
        (creating("ab"), "the decision cannot be read as a column: a str is not a sequence"),
        (creating([1, 1.5]), "the decision, item 2: 1.5 is not text, an integer or a boolean"),
        (creating(["a", ""], objects=["x", "y"]), "object 'y': '' must have 1 to 500 characters"),
        (creating([[1, 2]]), "the decision must hold text, integers or booleans, not lists"),
        (creating(objects=[1, "1"]), "objects, item 2: the id '1' is given twice"),
        (creating(objects=["x", None]), "objects, item 2: an id cannot be null"),
        (creating(objects=["x", "y" * 501]), "must have 1 to 500 characters"),
        (adding(None), "column 'q' cannot be read as a column"),
        (adding(np.array(CELLS, ">i4")), "cannot be read as a column: Byte-swapped"),
        (adding(np.zeros((3, 3))), "column 'q' cannot be read as a column"),
        (adding(pd.date_range("2020", periods=3)), "column 'q' has the type timestamp"),
        (adding([1, {}, 3]), "column 'q', object 'y': {} is not a number, text, a boolean or null"),
        (adding([1, 2**70, 3]), "object 'y': the number is too large for a 64-bit integer"),
        (adding(np.array([1, 2**63, 3], np.uint64)), "object 'y': 9223372036854775808 is too"),
        (adding(["a", "\ud800", "b"]), "object 'y': '\\ud800' is not valid Unicode"),
        (adding([1, "u", 3], bins(count=2)), "column 'q', object 'y': 'u' is not a number"),
        (adding([1, INF, 3], bins(count=2)), "column 'q', object 'y': inf is not finite"),
        (adding([[1, 2]] * 3, {"kind": "equivalence"}), "intervals, which need a tolerance"),
        (adding([1, [3, 2], 3], TOLERANCE), "object 'y': [3.0, 2.0] has its low end above"),
        (adding([1, [3, INF], 3], TOLERANCE), "object 'y': [3.0, inf] has an end that is not"),
        (adding([1, [1, 2, 3], 3], TOLERANCE), "object 'y': [1, 2, 3] is not [low, high]"),
        (adding(pa.array([[1, 2], [1], None]), TOLERANCE), "object 'y': 1 ends are given"),
        (adding([1, 2**60, 3], TOLERANCE), "is too large an integer for an interval"),
        (calling("replace", "p", [1, INF, 3]), "column 'p', object 'y': inf is not finite"),
        (calling("add_objects", ["w"], ["c"], ROW | {"t": ["u"]}), "'t', object 'w': 'u' is not"),
        (calling("label_objects", {"x": "c", "y": 1.5}), "the decision, object 'y': 1.5 is not"),
        (calling("remove_objects", ["x", "x"]), "the id 'x' is given twice"),
        (calling("classify", ROW | {"t": ["u"]}), "column 't', object '1': 'u' is not a number"),
    ],
    Code.WRONG_LENGTH: [
        (creating(objects=["x", "y", "z"]), "the decision has 2 values for 3 objects"),
        (adding([1, 2]), "column 'q' has 2 values for 3 objects"),
        (calling("add_objects", ["v", "w"], ["c", "c"], ROW), "'p' has 1 values for 2 objects"),
        (calling("classify", ROW, ["v", "w"]), "'p' has 1 values for 2 objects"),
    ],
    Code.RELATION_NEEDED: [
        (adding([1, 2, 3.5]), "column 'q' holds fractions or intervals. Choose a relation"),
        (adding(["a", 2, 3.5]), "column 'q' holds fractions or intervals"),
        (adding([[1, 2]] * 3), "column 'q' holds fractions or intervals"),
    ],
    Code.STRUCTURE_EXISTS: [
        (calling("add", "p", CELLS), "there is already a structure 'p'; replace it"),
        (calling("what_if", "p", CELLS), "there is already a structure 'p'"),
        (calling("rank", {"q": (CELLS, None), "p": (CELLS, None)}), "already a structure 'p'"),
    ],
    Code.UNKNOWN_STRUCTURE: [
        (calling("replace", "q", CELLS), "there is no structure 'q'"),
        (calling("remove", "q"), "there is no structure 'q'"),
        (calling("add_objects", ["w"], ["c"], ROW | {"q": [1]}), "there is no structure 'q'"),
    ],
    Code.OBJECT_EXISTS: [
        (calling("add_objects", ["x"], ["c"], ROW), "there is already an object 'x'"),
    ],
    Code.UNKNOWN_OBJECT: [
        (calling("remove_objects", ["x", "w"]), "there is no object 'w'"),
        (calling("label_objects", {"x": "c", "w": "c"}), "there is no object 'w'"),
    ],
    Code.LIMIT_EXCEEDED: [
        (creating(range(10_001)), "classes: 10,001 is over 10,000"),
        (creating(np.arange(50_001) % 10_000), "objects times classes: 500,010,000 is over"),
        (adding({str(n): CELLS for n in range(2001)}), "columns per structure: 2,001 is over"),
    ],
}


@pytest.fixture
def space():
    space = Space(["a", "a", "b"], 0.1, ["x", "y", "z"])
    space.add("p", [1, 1, 2])
    space.add("t", [1, 2, 2], TOLERANCE)
    return space


def refusal_of(call, space):
    def seen():
        return space.objects, space.structures, sets_of(space), space.evaluate(), space.rules()

    before = seen()
    with pytest.raises(Refusal) as refused:
        call(space)
    assert seen() == before
    return refused.value


@pytest.mark.parametrize(
    ("code", "call", "message"),
    [pytest.param(code, *case, id=case[1]) for code, cases in REFUSALS.items() for case in cases],
)
def test_refusal(space, code, call, message):
    refusal = refusal_of(call, space)
    assert message in str(refusal)
    assert refusal.code == code


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (calling("lower", "c"), "there is no class 'c'; the choices are: 'a', 'b'"),
        (calling("rules", label="c"), "there is no class 'c'"),
        (calling("upper", "a", "best"), "no model 'best'; the choices are: 'optimistic', 'pess"),
        (calling("measures", "best"), "there is no model 'best'"),
        (calling("reduce", "best"), "there is no model 'best'"),
        (calling("rank", {}, "best"), "there is no model 'best'"),
        (calling("classify", ROW, model="best"), "there is no model 'best'"),
        (calling("region", "a", "maybe"), "there is no set or region 'maybe'"),
        (calling("structure_measures", "q"), "there is no structure 'q'; the choices are: 'p'"),
        (calling("explain", "w"), "there is no object 'w'"),
    ],
)
def test_reading_what_is_not_there(space, call, message):
    with pytest.raises(NotFound, match=message):
        call(space)


@pytest.fixture
def set_limit(monkeypatch):
    def set_limit(**limit):
        for module in (space_module, candidates, classification):
            monkeypatch.setattr(module, "LIMITS", replace(LIMITS, **limit))

    return set_limit


JOINING = calling("add_objects", ["w"], ["c"], ROW)
RELABELLING = calling("label_objects", {"x": "c"})


@pytest.mark.parametrize(
    ("limit", "needed", "call"),
    [
        ("objects", 2, creating()),
        ("objects", 4, JOINING),
        ("classes", 2, creating()),
        ("classes", 3, JOINING),
        ("classes", 3, RELABELLING),
        ("structures", 3, adding(CELLS)),
        ("structures", 2, calling("replace", "p", CELLS)),
        ("structures", 3, calling("what_if", "q", CELLS)),
        ("structures", 3, calling("rank", {"q": (CELLS, None)})),
        ("columns_per_structure", 2, adding({"q": CELLS, "r": CELLS})),
        ("objects_times_classes", 12, JOINING),
        ("objects_times_classes", 9, RELABELLING),
        ("objects_times_classes", 2, calling("classify", ROW)),
        ("objects_times_structures", 9, adding(CELLS)),
        ("objects_times_structures", 8, JOINING),
        ("classes_times_structures", 6, adding(CELLS)),
        ("classes_times_structures", 6, RELABELLING),
        ("tolerance_objects_times_classes", 6, adding(CELLS, TOLERANCE)),
        ("tolerance_objects_times_classes", 12, JOINING),
        ("tolerance_objects_times_classes", 2, calling("classify", ROW)),
    ],
)
def test_a_limit_may_be_reached_but_not_passed(space, set_limit, limit, needed, call):
    set_limit(**{limit: needed - 1})
    refusal = refusal_of(call, space)
    assert str(refusal) == f"{limit.replace('_', ' ')}: {needed} is over {needed - 1}"
    assert refusal.code == Code.LIMIT_EXCEEDED
    set_limit(**{limit: needed})
    call(space)


@pytest.mark.parametrize(
    "call", [adding(CELLS, TOLERANCE), JOINING, RELABELLING, calling("classify", ROW)]
)
def test_all_tolerance_work_is_held_against_its_limit(space, set_limit, call):
    set_limit(estimated_tolerance_seconds=0)
    assert "estimated tolerance seconds" in str(refusal_of(call, space))


def test_a_tolerance_structure_that_would_take_minutes_is_refused_with_its_estimate():
    objects = 1_500_000
    column = np.arange(objects) + 0.5
    with pytest.raises(Refusal, match=r"estimated tolerance seconds: [\d,]+ is over 60"):
        Space(np.arange(objects) % 2, 0).add("t", dict.fromkeys("pqrst", column), TOLERANCE)
