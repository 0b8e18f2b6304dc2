"""Which key a call needs, and whether it has that key."""

import re
from hmac import compare_digest

from fastapi.requests import HTTPConnection

from handcue.errors import InputError
from handcue.server.settings import Settings

SUBPROTOCOL = "handcue"
# The second is for a key with characters that a subprotocol cannot hold.
_KEY_SUBPROTOCOL, _HEX_KEY_SUBPROTOCOL = "bearer.", re.compile(r"bearer-hex\.((?:[0-9a-f]{2})+)")
_RECOGNISING = re.compile(r"(GET /v1/(stream|sets(/[^/]+)?)|POST /v1/(classify|detect))/?")


def check_key(call: HTTPConnection, settings: Settings) -> None:
    """Raises `InputError` unless the call's key allows it."""
    given = _key_in(call)
    if _matches(given, settings.api_key):
        return
    if not _matches(given, settings.recognition_key):
        raise InputError(
            "unauthorized",
            f"{'The key is wrong' if given else 'This server needs a key'}. Send it as "
            "`Authorization: Bearer KEY`, or as the subprotocols `handcue` and `bearer.KEY`.",
        )
    if not _RECOGNISING.fullmatch(f"{call.scope.get('method', 'GET')} {call.scope['path']}"):
        raise InputError(
            "forbidden", "This key may only recognise and list sets. Use the server's API key."
        )


def _key_in(call: HTTPConnection) -> str:
    for offer in call.scope.get("subprotocols", ()):
        if offer.startswith(_KEY_SUBPROTOCOL):
            return offer.removeprefix(_KEY_SUBPROTOCOL)
        if encoded := _HEX_KEY_SUBPROTOCOL.fullmatch(offer):
            return bytes.fromhex(encoded[1]).decode(errors="replace")
    scheme, _, key = call.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def _matches(given: str, key: str | None) -> bool:
    return key is not None and compare_digest(given.encode(errors="replace"), key.encode())
