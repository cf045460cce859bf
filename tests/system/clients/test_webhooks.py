import pytest
import standardwebhooks

from clients.receiver import Receiver
from support.server import eventually


class Hook:
    """A webhook for the closing of parts, to a path of its own."""

    def __init__(self, plant, receiver, name):
        self.plant, self.name = plant, name
        self.messages, self.plan = receiver.messages[f"/{name}"], receiver.plans[f"/{name}"]
        created = plant.ok("POST", "webhooks", json={"url": f"{receiver.url}/{name}", "kinds": ["part"]})
        self.path, self.verifier = f"webhooks/{created['id']}", standardwebhooks.Webhook(created["secret"])

    def close_parts(self, parts):
        for part in parts:
            self.plant.ok("POST", f"parts/{part}/close?job={self.name}", json={"expected_frames": 1})

    def parts(self):
        payloads = [self.verifier.verify(message.body, message.headers) for message in self.messages]
        assert {payload["type"] for payload in payloads} == {"part"}
        return "".join(payload["data"]["part"] for payload in payloads)

    def tries(self, count):
        """Waits for so many, and gives the number and the status of each, the oldest first."""
        eventually(lambda: len(self.plant.ok("GET", f"{self.path}/deliveries")["items"]) >= count, 30)
        log = self.plant.ok("GET", f"{self.path}/deliveries")["items"]
        return [(entry["attempt"], entry["status"]) for entry in reversed(log)]


@pytest.fixture
def hook(plant, receiver, name):
    hook = Hook(plant, receiver, name)
    yield hook
    plant.ok("DELETE", hook.path)


def test_events_arrive_signed_and_in_order(plant, hook, frames):
    plant.ok("POST", "porosity/predictions", data=frames["good"][0])
    hook.close_parts("abcdefgh")
    assert hook.tries(8) == [(1, 204)] * 8
    assert hook.parts() == "abcdefgh"
    assert len({message.headers["webhook-id"] for message in hook.messages}) == 8
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        hook.verifier.verify(hook.messages[0].body, hook.messages[1].headers)
    assert plant.ok("GET", hook.path)["secret"] is None


def test_a_failure_is_retried_under_the_same_id_and_holds_back_the_rest(hook):
    hook.plan.append(500)
    hook.close_parts("ab")
    assert hook.tries(3) == [(1, 500), (2, 204), (1, 204)]
    assert hook.parts() == "aab"
    assert hook.messages[0].headers["webhook-id"] == hook.messages[1].headers["webhook-id"]


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_a_failure(hook, receiver, status):
    hook.plan.append(status)
    hook.close_parts("a")
    assert hook.tries(2) == [(1, status), (2, 204)]
    assert receiver.messages[f"/{hook.name}/moved"] == []


def test_410_disables_a_webhook_and_enabling_it_loses_nothing(plant, hook):
    hook.plan.append(410)
    hook.close_parts("ab")
    assert hook.tries(1) == [(1, 410)]
    assert not plant.ok("GET", hook.path)["enabled"]
    plant.ok("PATCH", hook.path, json={"enabled": True})
    hook.tries(3)
    assert hook.parts() == "aab"


def test_a_webhook_is_moved_back_to_get_events_again(plant, hook):
    start = plant.ok("GET", hook.path)["after"]
    hook.close_parts("ab")
    hook.tries(2)
    plant.ok("PATCH", hook.path, json={"after": start})
    hook.tries(4)
    assert hook.parts() == "abab"


def test_only_an_admin_adds_a_webhook_and_only_to_an_allowed_host(server, plant, mes, receiver):
    with Receiver() as other:
        for caller, url in [(plant, other.url), (server, receiver.url)]:
            problem = caller.request("POST", "webhooks", json={"url": url}).json()
            assert (problem["field"], "--webhook-hosts" in problem["detail"]) == ("url", True)
    assert mes.request("POST", "webhooks", json={"url": receiver.url}).status_code == 403
