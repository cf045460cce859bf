"""The exchange of docs/mes.md."""

import base64
import hashlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

BLANK = b"1400,1400\n1400,1400\n"


class Part:
    def __init__(self, mes, job, part="7"):
        self.mes, self.ids, self.layers = mes, {"job": job, "part": part}, itertools.count(1)

    def judge(self, frame, **more):
        query = self.ids | {"machine": "lens-1", "layer": next(self.layers)} | more
        return self.mes.ok("POST", "porosity/predictions", params=query, data=frame)

    def call(self, method="GET", path="", **body):
        url, query = f"parts/{self.ids['part']}{path}", {"job": self.ids["job"]}
        return self.mes.request(method, url, params=query, json=None if method == "GET" else body).json()

    def result(self):
        found = self.call()
        return found["evaluation"], found["reasons"]

    def told(self):
        """The evaluations in its events."""
        events = self.mes.ok("GET", "events", params={"kind": "part", "limit": 10_000})["items"]
        return [event["data"]["evaluation"] for event in events if event["data"]["job"] == self.ids["job"]]

    def dispose(self, verdict, decision):
        self.mes.ok("POST", f"porosity/predictions/{verdict['id']}/dispositions", json={"decision": decision})


@pytest.fixture
def part(mes, name):
    return Part(mes, name)


def encoded(frame, **more):
    return {"data": base64.b64encode(frame).decode(), **more}


def test_each_way_to_send_a_frame_gives_the_same_verdict(mes, part, frames):
    frame, query = frames["bad"][0], {"params": part.ids | {"machine": "lens-1"}}
    verdicts = [
        part.judge(frame),
        mes.ok("POST", "porosity/predictions/multipart", files={"frame": frame}, **query),
        mes.ok("POST", "porosity/predictions/base64", json=encoded(frame, machine="lens-1", **part.ids)),
        *mes.ok("POST", "porosity/batches", json={"frames": [encoded(frame)] * 2}, **query)["verdicts"],
        *mes.ok("POST", "porosity/batches/multipart", files=[("frame", frame)] * 2, **query)["verdicts"],
    ]
    expected = {"label": "bad", "machine": "lens-1", "input_sha256": hashlib.sha256(frame).hexdigest()}
    for verdict in verdicts:
        assert verdict.items() >= (expected | part.ids).items()
        assert verdict["probability"] == pytest.approx(verdicts[0]["probability"], abs=1e-5)
    listed = mes.ok("GET", "porosity/predictions", **query)["items"]
    assert sorted(one["id"] for one in listed) == sorted(one["id"] for one in verdicts)


def test_a_batch_with_an_unreadable_frame_stores_nothing(mes, part, frames):
    batch = {"frames": [encoded(frames["good"][0]), encoded(b"no frame", name="torn.csv")]}
    problem = mes.request("POST", "porosity/batches", params=part.ids, json=batch).json()
    assert (problem["code"], problem["file"]) == ("invalid_file", "torn.csv")
    assert mes.ok("GET", "porosity/predictions", params=part.ids)["items"] == []


def test_repeats_under_one_idempotency_key_give_one_verdict(mes, part, frames, name):
    def send(frame):
        headers = {"Idempotency-Key": name, "Authorization": f"Bearer {mes.key}"}
        url = f"{mes.url}/api/v1/porosity/predictions"
        return requests.post(url, params=part.ids, data=frame, headers=headers).json()

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(send, frames["good"][:1] * 8))
    assert answers == answers[:1] * 8
    assert send(frames["bad"][0])["code"] == "key_reused"
    assert [one["id"] for one in mes.ok("GET", "porosity/predictions", params=part.ids)["items"]] == [
        answers[0]["id"]
    ]


def test_a_part_is_ok_only_once_it_is_closed_and_complete(part, frames):
    assert part.call("POST", "/close")["field"] == "expected_frames"
    part.call("PUT", expected_frames=2)
    for _ in range(2):
        part.judge(frames["good"][0], layer=1)
    assert part.result() == ("NotDecidable", ["missing frames: 1", "the part is not closed"])
    assert part.call("POST", "/close")["reasons"] == ["missing frames: 1"]
    assert part.call("POST", "/close", expected_frames=1)["code"] == "conflict"
    part.judge(frames["good"][1])
    assert part.result() == ("OK", [])


def test_dispositions_and_ct_results_decide_a_part(mes, part, frames):
    good, bad, blank = map(part.judge, [frames["good"][0], frames["bad"][0], BLANK])
    assert part.call("POST", "/close", expected_frames=3)["evaluation"] == "NotOK"
    part.dispose(bad, "rejected")
    assert part.result()[0] == "NotOK"
    part.dispose(bad, "accepted")
    assert part.result() == ("NotDecidable", ["undecidable verdicts without a disposition: 1"])
    part.dispose(blank, "accepted")
    assert part.result() == ("OK", [])
    history = mes.ok("GET", f"porosity/predictions/{bad['id']}/dispositions")
    assert [(one["decision"], one["actor"]) for one in history] == [("rejected", "mes"), ("accepted", "mes")]

    mes.ok("PUT", f"porosity/predictions/{good['id']}/label", json={"label": "bad", "pore_size_mm": 0.3})
    assert part.result() == ("NotOK", ["pores that CT found: 1"])
    part.dispose(good, "accepted")
    assert part.result() == ("OK", [])


def test_a_late_frame_changes_a_closed_part_and_says_so(part, frames):
    part.judge(frames["good"][0])
    assert part.call("POST", "/close", expected_frames=1)["evaluation"] == "OK"
    part.judge(frames["bad"][0])
    assert part.result() == ("NotOK", ["bad verdicts without a disposition: 1"])
    assert part.told() == ["OK", "NotOK"]


def test_alarms_carry_the_callers_ids_and_hold_their_part_back(mes, simulated, frames, name):
    part = Part(mes, name, "1")
    part.judge(frames["good"][0])
    part.call("POST", "/close", expected_frames=1)
    simulated.stream_into(mes, name, job=name, machine="slm-2")
    assert part.told()[:2] == ["OK", "NotDecidable"]
    alarms = mes.ok("GET", "alarms", params=part.ids | {"machine": "slm-2", "reviewed": "false"})["items"]
    assert part.result() == ("NotDecidable", [f"alarms without a disposition: {len(alarms)}"])
    for alarm in alarms:
        mes.ok("POST", f"alarms/{alarm['id']}/dispositions", json={"decision": "accepted"})
    assert part.result() == ("OK", [])
    assert {model["name"] for model in part.call()["models"]} == {"emission", "porosity"}


def test_a_result_leads_back_to_frame_model_run_and_snapshot(mes, part, frames):
    verdict = part.judge(frames["good"][0])
    result = part.call()
    [model] = result["models"]
    assert result["simulated"]
    assert mes.request("GET", f"porosity/predictions/{verdict['id']}/file").content == frames["good"][0]
    file = mes.request("GET", f"models/{model['name']}/versions/{model['version']}/file").content
    assert hashlib.sha256(file).hexdigest() == model["sha256"] == verdict["model"]["sha256"]
    assert mes.ok("GET", f"runs/{model['run_id']}")["snapshots"] == model["snapshots"]
    assert mes.request("GET", f"snapshots/{model['snapshots'][0]}").ok


def test_the_feed_replays_the_exchange_in_order(mes, part, frames):
    after = mes.ok("GET", "events", params={"limit": 10_000})["items"][-1]["id"]
    verdict = part.judge(frames["bad"][0])
    part.call("POST", "/close", expected_frames=1)
    part.dispose(verdict, "accepted")
    seen = []
    while page := mes.ok("GET", "events", params={"after": after, "limit": 3})["items"]:
        seen += [(event["kind"], event["data"].get("evaluation")) for event in page]
        after = page[-1]["id"]
    assert seen == [("verdict", None), ("part", "NotOK"), ("disposition", None), ("part", "OK")]
