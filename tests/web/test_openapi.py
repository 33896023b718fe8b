"""Schemathesis holds the server to its own description."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import positive_data_acceptance

TABLE = b"p,q,class\n" + b"red,1.5,a\nblue,2.5,b\n" * 4
# These never end; test_streams.py covers them.
STREAMS = ("/events", "/feed", "/decisions")


def aim(case):
    """Random names and files are all refused at the door, so some cases get real ones."""
    if "space" in (case.path_parameters or {}):
        case.path_parameters["space"] = "new" if case.path.endswith("/table") else "students"
    real = {"object": "x1", "decision": "class"}
    case.query.update({name: real[name] for name in real.keys() & case.query.keys()})
    if case.media_type == "application/octet-stream":
        case.body = TABLE
    if case.path.endswith("/records"):
        case.query, case.body = {"id": "who"}, b"who,a1\nx1,1\n"
    elif isinstance(case.body, dict) and "space" in case.body:
        case.body["space"] = "students"


def statuses_of(operation, mode):
    statuses = set()

    @seed(1)
    @settings(
        max_examples=15 if mode == GenerationMode.POSITIVE else 6,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(mode), st.booleans())
    def check(case, is_random):
        if mode == GenerationMode.POSITIVE and not is_random:
            aim(case)
        # Much that fits a schema is still wrong for a space, such as a column of another length.
        answer = case.call_and_validate(excluded_checks=[positive_data_acceptance])
        statuses.add(answer.status_code)

    check()
    return statuses


def test_the_server_keeps_to_its_description(site, students):
    schema = schemathesis.openapi.from_url(site.url + "api/openapi.json")
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    finite = [each for each in operations if not each.path.endswith(STREAMS)]
    assert len(finite) == len(operations) - len(STREAMS)
    # Commands go last, since they may remove what the others read.
    for operation in sorted(finite, key=lambda each: each.path == "/api/commands"):
        statuses = statuses_of(operation, GenerationMode.POSITIVE)
        assert 200 in statuses or operation.path == "/api/commands", operation.label
        if operation.path != "/api/spaces":
            assert 422 in statuses_of(operation, GenerationMode.NEGATIVE), operation.label
