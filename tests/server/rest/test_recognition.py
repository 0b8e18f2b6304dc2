import json
import math

import httpx
import pytest

from handcue import Recognizer
from handcue.synthetic import perform

TAKE = perform(["swipe_right"], seed=2)
BODY = {"layout": "canonical", "frames": TAKE.frames()}
ARRAY_BODY = {"layout": "canonical", "frames": TAKE.joints.tolist(), "fps": 30}


@pytest.fixture(scope="module")
def client(server):
    with httpx.Client(base_url=server) as client:
        yield client


def post(client, call, body):
    """With no content type, and with NaN as Python writes it."""
    return client.post(f"/v1/{call}", content=body if isinstance(body, bytes) else json.dumps(body))


def assert_fault(response, status, code, advice):
    fault = response.json()
    assert advice in fault.pop("message")
    assert (response.status_code, fault) == (status, {"type": "error", "code": code})


def test_classify_agrees_with_the_library(client):
    answer = post(client, "classify", BODY).json()
    assert answer["label"] == "swipe_right"
    assert answer["scores"] == Recognizer().classify(TAKE.frames()).scores
    assert list(answer["scores"].values()) == sorted(answer["scores"].values(), reverse=True)


def test_only_limits_what_is_scored_and_reported(client):
    body = BODY | {"only": ["two", "ok"]}
    answer = post(client, "classify", body).json()
    assert (answer["label"], set(answer["scores"])) == (None, {"two", "ok"})
    assert post(client, "detect", body).json() == {"gestures": []}


def test_a_plain_array_is_read_as_its_frames(client):
    [from_frames] = post(client, "detect", BODY).json()["gestures"]
    [from_array] = post(client, "detect", ARRAY_BODY).json()["gestures"]
    for name in ("label", "confidence", "start", "end", "t"):
        assert from_array[name] == pytest.approx(from_frames[name], abs=2e-3)


@pytest.mark.parametrize("value", [math.nan, None])
def test_a_short_loss_in_an_array_is_bridged(client, value):
    frames = TAKE.joints.tolist()
    frames[TAKE.spans[0][1] + 3] = [[value] * 3] * 21
    gestures = post(client, "detect", ARRAY_BODY | {"frames": frames}).json()["gestures"]
    assert [gesture["label"] for gesture in gestures] == ["swipe_right"]


def test_an_empty_recording_has_no_gestures_and_cannot_be_classified(client):
    assert post(client, "detect", BODY | {"frames": []}).json() == {"gestures": []}
    assert_fault(post(client, "classify", BODY | {"frames": []}), 422, "no_hand", "No hand")


FAULTS = [
    (b'{"layout": ', 400, "bad_json", "JSON"),
    (b"\xff\xfe", 400, "bad_json", "JSON"),
    ([], 422, "bad_option", "`frames`"),
    ({"frames": []}, 422, "bad_option", "`layout`"),
    (BODY | {"frames": "many"}, 422, "bad_option", "`frames`"),
    (BODY | {"gestures": "nope"}, 404, "unknown_set", "default"),
    (BODY | {"only": ["tow"]}, 422, "unknown_label", "'two'"),
    (BODY | {"layout": "mrtk"}, 422, "bad_joints", "canonical"),
    (BODY | {"frames": [*BODY["frames"][:3], {"t": 1}]}, 422, "bad_frame", "Frame 3"),
    (
        BODY | {"frames": [frame | {"t": frame["t"] / 1000} for frame in BODY["frames"]]},
        422,
        "bad_timestamp",
        "not seconds",
    ),
    (ARRAY_BODY | {"fps": None}, 422, "bad_option", "`fps`"),
    (ARRAY_BODY | {"fps": math.nan}, 422, "bad_option", "`fps`"),
    (ARRAY_BODY | {"frames": [[[1, 2, 3]], []]}, 422, "bad_joints", "every frame"),
    (ARRAY_BODY | {"frames": [[0] * 63]}, 422, "bad_joints", "1 × 63"),
]


@pytest.mark.parametrize("call", ["classify", "detect"])
@pytest.mark.parametrize(
    ("body", "status", "code", "advice"), FAULTS, ids=[fault[2] for fault in FAULTS]
)
def test_a_bad_body_is_explained(client, call, body, status, code, advice):
    assert_fault(post(client, call, body), status, code, advice)


@pytest.mark.parametrize(
    ("path", "status", "code", "advice"),
    [
        ("/v2/detect", 404, "not_found", "/docs"),
        ("/v1/stream", 404, "not_found", "WebSocket"),
        ("/v1/detect", 405, "method_not_allowed", "POST"),
        ("/v1/sets/nope", 404, "unknown_set", "default"),
    ],
)
def test_a_bad_path_is_explained(client, path, status, code, advice):
    assert_fault(client.get(path), status, code, advice)


def test_sets_list_their_labels(client):
    default = {"name": "default", "labels": Recognizer().labels, "streams": True}
    default["on_request"] = ["fist", "open_palm", "call", "rock", "love", "spread", "squeeze"]
    assert client.get("/v1/sets").json() == {"sets": [default]}
    assert client.get("/v1/sets/default").json() == default


def resolve(spec, reference):
    for key in reference.removeprefix("#/").split("/"):
        spec = spec[key]
    return spec


def test_every_reference_in_the_openapi_spec_resolves(client):
    response, references = client.get("/openapi.json"), set()
    json.loads(response.text, object_hook=lambda node: references.add(node.get("$ref")))
    assert "#/components/schemas/Hand" in references
    for reference in references - {None}:
        assert resolve(response.json(), reference)


@pytest.mark.parametrize("call", ["classify", "detect"])
def test_the_openapi_examples_run_and_are_recognised(client, call):
    spec = client.get("/openapi.json").json()
    body = resolve(spec, spec["paths"][f"/v1/{call}"]["post"]["requestBody"]["$ref"])
    examples = body["content"]["application/json"]["examples"].values()
    answers = [post(client, call, example["value"]).json() for example in examples]
    labels = [found["label"] for answer in answers for found in answer.get("gestures", [answer])]
    assert labels == ["swipe_left"] * 2
