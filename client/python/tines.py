"""A client of the tines service. Copy this one file; it needs only Python 3.

    import tines

    robot = tines.Client()
    robot.observe("door/3", "open")
    print(robot.belief("door/3").payload)
    for fact in robot.watch("door/"):
        print(fact.name, fact.topic, fact.payload)

Topics and payloads are given as str (UTF-8) or bytes. Ids and cursors are str.

A reader's topic means itself and what lies below it at a slash: "door/3" matches
"door/3/lock", but not "door/30". With exact=True it matches only itself, and with
prefix=True every topic that starts with the same bytes.
"""
# SPDX-License-Identifier: Apache-2.0

import collections
import json
import math
import os
import re
import socket
import sys
import time
import zlib
from typing import Iterable, List, NamedTuple, Optional, Tuple, Union

__all__ = ["Client", "Error", "Fact", "Place", "Stream", "Unavailable", "default_socket"]

Data = Union[str, bytes, bytearray, memoryview]

_SYSTEM_SOCKET = "/run/tines/sock"
_MAX_MESSAGE = 1 << 20
_REMEMBERED_ORDERS = 4096
_CLOCK_BOOTTIME = 7  # which module time names only from Python 3.7
_DRAFT_OVERHEAD = 64  # the keys of one observation, or of a request


class Error(Exception):
    """A request failed.

    code is one of bad_request, too_large, not_found, ambiguous, not_allowed, full,
    storage and unavailable. ids are what observe_many stored before the failure.
    """

    def __init__(self, message: str, code: str = "unavailable", ids: Iterable[str] = ()):
        super().__init__(message)
        self.code = code
        self.ids = list(ids)


class Unavailable(Error):
    """The service cannot be reached, or timed out. A write may or may not be stored."""


class Fact(NamedTuple):
    """A stored observation. docs/socket.md describes the fields."""

    id: str
    observer: str
    topic: str  # bytes that are not UTF-8 become lone surrogates, and go back unchanged
    payload: bytes
    seq: int
    age_ms: int
    cursor: str
    name: Optional[str]
    uncertain: bool
    observed_at: Optional[int]
    latest: bool
    verified: bool
    to: Optional[str]
    to_name: Optional[str]
    lifetime_ms: Optional[int]
    state: Optional[str]
    late: bool
    seq_hex: str


class Place:
    """What a reader saves so as to get each order once: a cursor, and its last 4,096 orders.

    A cursor alone is not enough, since an order can arrive again after the log is wiped
    or restored. Save str(place). Place(text) reads that, a bare cursor, or "" for the beginning.
    It raises ValueError if the text is damaged or cut short.
    """

    def __init__(self, text: str = ""):
        text = text.lstrip("\ufeff").lower()
        words = text.split()
        self.cursor = "".join(words[:1]).lstrip("0") or "0"
        self._orders = collections.deque(words[2:], _REMEMBERED_ORDERS)
        # A 0 with no line end may be all that is left of a place.
        bare = re.fullmatch(r"([1-9][0-9]*|0\r?\n|)\s*", text.lstrip())
        if not bare and words != str(self).split():
            raise ValueError(f"the saved place {text[:40]!r} is damaged or cut short; delete it to start from the beginning")

    def __str__(self) -> str:
        cursor = "0" + self.cursor  # the zero tells the start of this text from a bare cursor
        checksum = zlib.crc32(" ".join([cursor, *self._orders]).encode())
        return " ".join([cursor, f"{checksum:08x}", *self._orders])

    def take(self, fact: Fact) -> bool:
        """Moves past a fact. False means an order that has been taken before."""
        self.cursor = fact.cursor
        if fact.state != "ready":
            return True
        id = fact.id[:16]
        if id in self._orders:
            return False
        self._orders.append(id)
        return True


def default_socket() -> str:
    """$TINES_SOCKET, or else the user's own service, unless only the packaged one is there."""
    env = os.environ.get
    home = env("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    own = os.path.join(env("STATE_DIRECTORY") or os.path.join(home, "tines"), "sock")
    packaged = not os.path.exists(own) and os.path.exists(os.path.dirname(_SYSTEM_SOCKET))
    return env("TINES_SOCKET") or (_SYSTEM_SOCKET if packaged else own)


class Client:
    """A handle on one service.

    It opens connections as it needs them, so threads may share it, and it carries on
    after the service restarts. timeout is the seconds to wait for any one response,
    also from a stream or with wait=True. None waits for ever.
    """

    def __init__(self, path: Union[str, os.PathLike, None] = None, timeout: Optional[float] = None):
        self.path = os.fspath(path or default_socket())
        self.timeout = timeout
        self._idle: List[_Connection] = []

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections. Each Stream has its own."""
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def observe(self, topic: Data, payload: Data, *, sync: bool = True) -> str:
        """Stores a fact for the whole fleet, and returns its id once it is on disk.

        With sync=False it outlives a crash at once, and a power cut after the next timed sync.
        """
        return self._call("Observe", topic=_hex(topic), payload=_hex(payload), no_sync=not sync)["id"]

    def observe_many(self, facts: Iterable[Tuple[Data, Data]], *, sync: bool = True) -> List[str]:
        """Stores any number of (topic, payload) pairs in order, with one sync for each few thousand."""
        ids: List[str] = []
        try:
            for batch in _batches(facts):
                ids += self._call("ObserveBatch", observations=batch, no_sync=not sync)["ids"]
        except Error as error:
            error.ids = ids + error.ids
            raise
        return ids

    def belief(self, topic: Data, *, exact: bool = False, prefix: bool = False, self_first: bool = False) -> Optional[Fact]:
        """The youngest fact under a topic, or None. self_first prefers this robot's own."""
        found = self._call("Belief", **_match(topic, exact, prefix), self_first=self_first, detail=True)["obs"]
        return found and _fact(found)

    def send(self, to: str, topic: Data, payload: Data, *, lifetime: float, copies: int = 0) -> str:
        """Stores mail for one robot, by name or id, that lives for so many seconds."""
        return self._call(
            "Observe", topic=_hex(topic), payload=_hex(payload),
            to_name=to, lifetime_ms=math.ceil(lifetime * 1000), copies=copies or None,
        )["id"]

    def message(self, id: str, *, wait: bool = False) -> Fact:
        """A message, with its state. wait lasts until the answer is back or the lifetime is over."""
        return _fact(self._call("Message", id=id, wait=wait)["obs"])

    def cancel(self, id: str, *, wait: bool = False) -> Fact:
        """Withdraws a message sent from here. With wait, its state tells if that was in time."""
        return _fact(self._call("Cancel", id=id, wait=wait)["obs"])

    def watch(
        self, topic: Data = "", *, after: Optional[str] = None, from_now: bool = False, follow: bool = True,
        exact: bool = False, prefix: bool = False, observer: Optional[str] = None, latest: bool = False,
        select: Optional[str] = None,
    ) -> "Stream":
        """The facts under a topic, in the order of their arrival.

        It starts at the beginning, after a cursor, or from now. With follow=False it ends
        with what is stored. docs/socket.md describes the filters.
        """
        request = _encode(
            "Watch", **_match(topic, exact, prefix), after=after, from_now=from_now, once=not follow,
            observer=observer, latest=latest, select=select,
        )
        asked = _boot_ms()
        return Stream(self._send(request), after, follow, select, asked)

    def inbox(
        self, topic: Data = "", *, after: Optional[str] = None, follow: bool = True, exact: bool = False, prefix: bool = False,
    ) -> "Stream":
        """Live mail for this robot. To act on each once, keep a Place, and save it with what you did."""
        return self.watch(topic, after=after, follow=follow, exact=exact, prefix=prefix, select="inbox")

    def status(self) -> dict:
        """What `tines status --json` prints."""
        status = self._call("Status", detail=True)
        del status["kind"]
        return status

    def _call(self, kind: str, **fields) -> dict:
        connection = self._send(_encode(kind, **fields))
        response = connection.receive()
        self._idle.append(connection)
        return response

    def _send(self, request: bytes) -> "_Connection":
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            # It may be a parent process's, or from before a restart of the service.
            if connection.pid == os.getpid():
                try:
                    return connection.send(request, self.timeout)
                except Unavailable:
                    pass  # no whole request went out, so nothing happens twice
            connection.close()
        return _Connection(self.path).send(request, self.timeout)


class Stream:
    """An iterator of facts. cursor is where to resume after the last one that it gave.

    Each fact is as it stands when its turn comes. So an order that lapses while the reader is
    busy is left out, or shows as "expired" in a selection that has mail in any state.
    """

    def __init__(self, connection: "_Connection", after: Optional[str], follow: bool, select: Optional[str], asked: int):
        self.cursor = after
        self._connection = connection
        self._follow = follow
        self._live_only = not select or select == "inbox"
        # The first response comes at once. Reading it here fixes "now", and reports a bad request.
        self._receive()
        # An answer from before the question is by another clock, as through a forwarded socket.
        self._same_clock = self._as_of >= asked

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> Fact:
        while True:
            fields = self._pop()
            self.cursor = fields["cursor"]
            if self._same_clock and self._as_of:
                _age(fields, _boot_ms() - self._as_of)
            if not (self._live_only and fields.get("state") == "expired"):
                return _fact(fields)

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_) -> None:
        self.close()

    def close(self) -> None:
        """Ends the stream."""
        self._pending, self._end, self._last = [], self.cursor, True
        self._connection.close()

    def _pop(self) -> dict:
        while not self._pending:
            self.cursor = self._end
            if self._last:
                self.close()
                raise StopIteration
            self._receive()
        return self._pending.pop()

    def _receive(self) -> None:
        batch = self._connection.receive()
        self._as_of = batch.get("boot_ms") or 0
        self._pending, self._end = batch["facts"][::-1], batch["cursor"]
        self._last = batch["caught_up"] and not self._follow
        if not self._pending:
            self.cursor = self._end


class _Connection:
    """Closes itself on any failure, so that no later call reads an earlier one's response."""

    def __init__(self, path: str):
        self.path = path
        self.pid = os.getpid()
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._reader = self._socket.makefile("rb")
        self._attempt(self._socket.connect, path)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def send(self, request: bytes, timeout: Optional[float]) -> "_Connection":
        if timeout != self._socket.gettimeout():
            self._socket.settimeout(timeout)
        self._attempt(self._socket.sendall, request, socket.MSG_NOSIGNAL)
        return self

    def receive(self) -> dict:
        return self._attempt(self._response)

    def _response(self) -> dict:
        if self._reader.closed:
            raise ConnectionError("the connection has failed")
        response = json.loads(self._read(int.from_bytes(self._read(4), "little")))
        if response["kind"] == "Error":
            raise Error(response.get("detail") or response["message"], response["code"], response.get("ids", ()))
        return response

    def _read(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ConnectionError("it closed the connection")
        return data

    def _attempt(self, action, *args):
        try:
            return action(*args)
        except BaseException as cause:
            self.close()
            if isinstance(cause, OSError):
                raise Unavailable(f"cannot reach the tines service at {self.path}: {cause}") from cause
            raise


_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _encode(kind: str, **fields) -> bytes:
    body = _to_json({"kind": kind, **fields}).encode()
    return len(body).to_bytes(4, "little") + body


def _hex(data: Data) -> str:
    if isinstance(data, str):
        return data.encode("utf-8", "surrogateescape").hex()
    return memoryview(data).hex()


def _match(topic: Data, exact: bool, prefix: bool) -> dict:
    return {"topic": _hex(topic), "exact": exact, "subtree": not (exact or prefix)}


def _batches(facts: Iterable[Tuple[Data, Data]]):
    """Groups facts into lists that fit in one request each."""
    batch, size = [], _DRAFT_OVERHEAD
    for topic, payload in facts:
        topic, payload = _hex(topic), _hex(payload)
        cost = _DRAFT_OVERHEAD + len(topic) + len(payload)
        if batch and size + cost > _MAX_MESSAGE:
            yield batch
            batch, size = [], _DRAFT_OVERHEAD
        batch.append({"topic": topic, "payload": payload})
        size += cost
    if batch:
        yield batch


def _boot_ms() -> int:
    """The clock of a response's boot_ms, which only Linux has."""
    return int(time.clock_gettime(_CLOCK_BOOTTIME) * 1000) if sys.platform == "linux" else 0


def _age(fields: dict, passed_ms: int) -> None:
    if passed_ms > 0:
        fields["age_ms"] += passed_ms
        if fields.get("state") in ("ready", "held_back") and fields["age_ms"] > fields.get("lifetime_ms", 0):
            fields["state"] = "expired"


def _fact(f: dict) -> Fact:
    get = f.get
    return Fact(
        f["id"], f["observer"], bytes.fromhex(f["topic"]).decode("utf-8", "surrogateescape"),
        bytes.fromhex(f["payload"]), f["seq"], f["age_ms"], f["cursor"], get("name"),
        get("uncertain", False), get("observed_at"), get("latest", False), get("verified", False),
        get("to"), get("to_name"), get("lifetime_ms"), get("state"), get("late", False), "%016x" % f["seq"],
    )
