import pytest

from tests.support.relay import Relay, serving


@pytest.fixture
def relay(server):
    relay = Relay(server)
    with serving(
        relay.pass_on, process_request=relay.admit, select_subprotocol=_first
    ) as relay.url:
        yield relay
        relay.flowing.set()


def _first(client, offered):
    return offered[0] if offered else None
