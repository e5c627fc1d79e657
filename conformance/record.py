"""The transcripts of one era, with the queries that the driver and the checks run on them."""

from dataclasses import dataclass, field
from typing import Any

from conformance.protocol import LISTS
from conformance.transcript import Exchange, Transcript
from conformance.values import Object, as_list


@dataclass
class Record:
    era: str
    transcripts: list[Transcript] = field(default_factory=list)  # one for each process; the main one first
    capabilities: Object = field(default_factory=dict)
    absent: str | None = None  # why the era is taken as not offered
    refused_handshake: Exchange | None = None  # in the modern record of a server that has no legacy era

    @property
    def main(self) -> Transcript:
        return self.transcripts[0]

    @property
    def exchanges(self) -> list[Exchange]:
        return [exchange for transcript in self.transcripts for exchange in transcript.exchanges]

    def declares(self, capability: str) -> bool:
        return self.capabilities.get(capability) is not None

    def labelled(self, *labels: str) -> list[Exchange]:
        """The exchanges with these labels. An ordinary request is labelled with its method."""
        return [exchange for exchange in self.exchanges if exchange.label in labels]

    def completed(self, *labels: str) -> list[Exchange]:
        """The exchanges with these labels that got a final result."""
        return [exchange for exchange in self.labelled(*labels) if exchange.completed]

    def listed(self, method: str, label: str = "") -> list[Any]:
        """The items of a list, from all of its pages."""
        return [item for page in self.completed(label or method) for item in as_list(page.result.get(LISTS[method]))]

    def notifications(self, *methods: str) -> list[tuple[int, Object]]:
        """These notifications of the main process, each with its index."""
        return [(at, message) for at, message in enumerate(self.main.messages) if message.get("method") in methods]
