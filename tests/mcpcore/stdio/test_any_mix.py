"""Whatever mix of calls, cancellations and pings a client sends, on a real pipe."""

import json
import re
import time
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, initialize, rule

from tests.mcpcore.stdio.messages import call, cancel, lines, request, text
from tests.support import Pipe

PLAIN = ("work", "work_with_context")


class Conversation(RuleBasedStateMachine):
    calls = Bundle("calls")

    def __init__(self):
        super().__init__()
        self.server = None
        self.sent = {}  # from each request's id to its tool, or to None for a ping
        self.cancelled = set()
        self.unsent = []
        self.replies = []

    @initialize(way=st.sampled_from(["plain", "plain", "ordered", "host"]))
    def start(self, way):
        self.server = Pipe("-m", "tests.mcpcore.stdio.busy", way)
        self.server.initialize()

    @rule(
        target=calls,
        tool=st.sampled_from(["work", *PLAIN, "work_async", "work_beside"]),
        seconds=st.sampled_from([0, 0, 0.001, 0.002, 0.02]),
        at_once=st.booleans(),
    )
    def call(self, tool, seconds, at_once):
        label = str(len(self.sent))
        self.sent[label] = tool
        self._send(call(label, tool, label=label, seconds=seconds), at_once)
        return label

    @rule(label=calls, at_once=st.booleans())
    def cancel(self, label, at_once):
        self.cancelled.add(label)
        self._send(cancel(label), at_once)

    @rule(at_once=st.booleans())
    def ping(self, at_once):
        label = str(len(self.sent))
        self.sent[label] = None
        self._send(request("ping") | {"id": label}, at_once)

    @rule(seconds=st.sampled_from([0.001, 0.003, 0.03]))
    def pause(self, seconds):
        time.sleep(seconds)

    @rule()
    def await_every_reply(self):
        self._send(None, at_once=True)
        while self.sent.keys() - self.cancelled - {reply["id"] for reply in self.replies}:
            self.replies.append(self.server.receive())

    def teardown(self):
        if self.server is None:
            return
        with self.server:
            self._send(None, at_once=True)
            assert self.server.close() == 0
            self.replies += map(json.loads, self.server.process.stdout)
        counts = Counter(reply["id"] for reply in self.replies)
        assert set(counts.values()) <= {1}
        assert self.sent.keys() - self.cancelled <= counts.keys() <= self.sent.keys()
        assert all(text(reply["result"]) == reply["id"] for reply in self.replies if self.sent[reply["id"]])
        ran = re.findall(r"<(\d+)>", self.server.stderr)
        answered = [reply["id"] for reply in self.replies if self.sent[reply["id"]] in PLAIN]
        assert ran == sorted(set(ran), key=int)
        assert answered == [label for label in ran if label in counts]
        assert "Traceback" not in self.server.stderr

    def _send(self, message, at_once):
        self.unsent += [message] if message else []
        if at_once:
            self.server.write(lines(*self.unsent))
            self.unsent = []


TestConversation = Conversation.TestCase
TestConversation.settings = settings(max_examples=settings().max_examples // 6, stateful_step_count=60)
