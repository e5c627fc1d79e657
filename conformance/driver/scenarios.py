"""The scenarios that the driver runs in each era: the opening, version negotiation, framing and batches.

Ordinary requests go first and bad lines last, so that a crash hides as little as possible.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from conformance.driver import features
from conformance.driver.session import CLIENT, ENVELOPE, Session, encode, notification
from conformance.protocol import (
    BATCHING,
    CAPABILITIES_KEY,
    CLIENT_KEY,
    INVALID_REQUEST,
    LEGACY,
    MODERN,
    PARSE_ERROR,
    UNPUBLISHED,
    UNSUPPORTED_VERSION,
    VERSION_KEY,
)
from conformance.record import Record
from conformance.transcript import Exchange, Transcript
from conformance.values import Object, as_list, as_object, dig

UNUSUAL_IDS = (0, -1, 2**53 - 1, "", "1000000")
SPLIT_PAUSE = 0.005  # lets a waiting server read the first part of a message on its own
REMOVED: dict[str, Object] = {
    "logging/setLevel": {"level": "error"},
    "resources/subscribe": {"uri": features.MISSING_URI},
    "resources/unsubscribe": {"uri": features.MISSING_URI},
}


@dataclass(frozen=True)
class Driver:
    """Runs every scenario on the server that a command starts."""

    command: Sequence[str]
    calls: Sequence[features.Call]
    timeout: float
    cancelled_calls: Sequence[features.Call]

    def run(self) -> tuple[Record, Record]:
        """One process at a time, since a server may hold a lock or a port."""
        legacy = self._legacy(LEGACY[-1])
        modern = Record("modern", refused_handshake=legacy.exchanges[0] if legacy.absent else None)
        with self._start(modern, MODERN) as session:
            if _discover(session, modern):
                self._full_scenario(session, modern)
        if not _shows_modern(modern):
            modern.absent = _why_absent(modern.labelled("server/discover")[0], modern.main)
        return legacy, modern

    def _start(self, record: Record, revision: str) -> Session:
        session = Session(self.command, revision, self.timeout)
        record.transcripts.append(session.transcript)
        return session

    def _legacy(self, revision: str) -> Record:
        record = Record("legacy")
        with self._start(record, revision) as session:
            if (handshake := _initialize(session, revision)).succeeded:
                record.capabilities = as_object(handshake.result.get("capabilities"))
                self._full_scenario(session, record)
        handshake = record.exchanges[0]
        if handshake.succeeded:
            self._negotiate(record)
            return record
        supported = as_list(dig(handshake.reply, "error", "data", "supported"))
        if older := [each for each in LEGACY if each < revision and each in supported]:
            return self._legacy(older[-1])
        record.absent = _why_absent(handshake, record.main)
        return record

    def _negotiate(self, record: Record) -> None:
        """A process has one handshake, so each further version costs a start."""
        with self._start(record, LEGACY[-1]) as session:
            session.send("ping", label="before the handshake")
            _initialize(session, UNPUBLISHED, label="unknown version")
            session.await_late_replies()
        with self._start(record, BATCHING) as session:
            if _initialize(session, BATCHING).result.get("protocolVersion") == BATCHING:
                _try_batches(session)
        offered = record.labelled("unknown version")[0].result.get("protocolVersion")
        if offered in LEGACY and all(each.param("protocolVersion") != offered for each in record.exchanges):
            with self._start(record, offered) as session:
                _initialize(session, offered)

    def _full_scenario(self, session: Session, record: Record) -> None:
        session.request(session.cheap_method)
        features.feature_scenario(session, record, self.calls)
        for name, arguments in self.cancelled_calls:
            features.cancel_call(session, name, arguments)
        features.send_invalid_requests(session, record)
        if session.modern:
            _try_envelopes(session, record)
        _try_wire(session)
        session.end_input()


def _initialize(session: Session, version: str, label: str = "") -> Exchange:
    handshake = session.request(
        "initialize", {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT}, label
    )
    if handshake.result.get("protocolVersion") in LEGACY:
        session.transcript.revision = handshake.result["protocolVersion"]
    if handshake.succeeded:
        session.notify("notifications/initialized")
    return handshake


def _discover(session: Session, record: Record) -> bool:
    """Open the modern era, and say whether the server has it."""
    session.send("tools/list", label="before discovery")
    discovery = session.send("server/discover")
    version = session.send("tools/list", {"_meta": ENVELOPE | {VERSION_KEY: UNPUBLISHED}}, "unserved version")
    ping = session.send("ping", label="removed")
    # A legacy server may ignore all but the ping, and its answer to that saves waiting for the rest.
    session.wait(lambda: discovery.reply is not None or ping.succeeded, "the reply to server/discover")
    session.read_until(lambda: discovery.reply is not None and version.reply is not None, session.grace)
    record.capabilities = as_object(discovery.result.get("capabilities"))
    return _shows_modern(record)


def _shows_modern(record: Record) -> bool:
    discovery, version = record.labelled("server/discover", "unserved version")[:2]
    if discovery.code == UNSUPPORTED_VERSION:  # modern, but at a revision that the runner does not know
        return False
    return bool(discovery.result.keys() & {"supportedVersions", "resultType"}) or version.code == UNSUPPORTED_VERSION


def _why_absent(opening: Exchange, transcript: Transcript) -> str:
    return transcript.breakdown if opening.reply is None and transcript.breakdown else str(opening)


def _try_envelopes(session: Session, record: Record) -> None:
    for key, label in ((CLIENT_KEY, "no clientInfo"), (CAPABILITIES_KEY, "no clientCapabilities")):
        session.probe("server/discover", {"_meta": {name: ENVELOPE[name] for name in ENVELOPE if name != key}}, label)
    # To a server of both eras, a request without a version is a legacy one.
    if record.refused_handshake and record.refused_handshake.reply:
        session.probe("server/discover", {"_meta": {CAPABILITIES_KEY: {}}}, "no protocolVersion")
    session.probe("server/discover", {"_meta": ENVELOPE | {VERSION_KEY: UNPUBLISHED}}, "unserved version")
    for method, params in REMOVED.items():
        session.probe(method, params, "removed")


def _try_wire(session: Session) -> None:
    cheap = session.cheap_method
    session.probe("conformance/no-such-method", label="unknown method")
    for request_id in UNUSUAL_IDS:
        session.probe(cheap, label="unusual id", request_id=request_id)
    session.probe(cheap, label="non-ASCII id", request_id="café 日本 😀 \u2028.")

    session.notify("notifications/conformance/unknown")
    session.notify("notifications/cancelled", requestId="never sent")
    session.catch_up("an unknown notification and a cancellation of nothing")

    session.write(b"".join(encode(session.prepare(cheap, label="sharing a write").request) for _ in range(3)))
    line = encode(session.prepare(cheap, label="split across writes").request)
    session.write(line[:20])
    time.sleep(SPLIT_PAUSE)
    session.write(line[20:])
    session.catch_up("a message split across writes")

    session.await_late_replies()  # a server may stop at a bad line, and take the replies that it owes along
    session.send_malformed(
        "a request whose method is 1", b'{"jsonrpc":"2.0","id":"bad","method":1}', INVALID_REQUEST, "bad"
    )
    session.send_malformed("a line that is not JSON", b"{not json}", PARSE_ERROR)


def _try_batches(session: Session) -> None:
    session.catch_up("the handshake")
    session.begin_unusual()
    members = [session.prepare("ping", label="in a batch") for _ in range(2)]
    for member in members:
        member.optional = True
    ignorable = notification("notifications/cancelled", requestId="never sent")
    session.write(encode([members[0].request, ignorable, members[1].request]) + encode([ignorable]))
    session.catch_up("a batch", label="after a batch", optional=True)
    if session.read_until(lambda: all(member.reply for member in members), session.grace):
        session.send_malformed("an empty batch", b"[]", INVALID_REQUEST)
        session.await_late_replies()
