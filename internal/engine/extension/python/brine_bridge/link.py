"""The pipes to Brine."""

import os
import threading
from typing import Any, BinaryIO, Dict

from brine_bridge import codec
from salt.exceptions import CommandExecutionError, SaltInvocationError

ANSWERS_FD = 4


class Link:
    """Lets the threads of an extension take turns to ask questions, while a call is under way."""

    requests: BinaryIO
    answers: BinaryIO

    def __init__(self) -> None:
        self.turn = threading.RLock()
        self.in_call = False

    def open(self, requests: BinaryIO) -> None:
        self.requests, self.answers = requests, os.fdopen(ANSWERS_FD, "wb")
        for pipe in (self.requests, self.answers):
            os.set_inheritable(pipe.fileno(), False)

    def _send(self, line: bytes) -> None:
        self.answers.write(line)
        self.answers.flush()

    def _receive(self) -> Dict[str, Any]:
        line = self.requests.readline()
        if not line:
            os._exit(0)  # Not sys.exit, which an extension could catch.
        return codec.decode(line)

    def begin(self) -> Dict[str, Any]:
        """Wait for a request."""
        request = self._receive()
        self.in_call = True
        return request

    def end(self, answer: bytes) -> None:
        with self.turn:
            self.in_call = False
            self._send(answer)

    def note(self, text: str, **fields: Any) -> None:
        with self.turn:
            if self.in_call:
                self._send(codec.encode({"note": text, **fields}))

    def exchange(self, topic: str, **fields: Any) -> Dict[str, Any]:
        with self.turn:
            if not self.in_call:
                raise CommandExecutionError("the call that started this thread has ended")
            self._send(codec.encode({"ask": topic, **fields}))
            reply = self._receive()
        if "error" in reply:
            raise (SaltInvocationError if reply["misused"] else CommandExecutionError)(reply["error"])
        return reply

    def ask(self, topic: str, **fields: Any) -> Any:
        return self.exchange(topic, **fields)["value"]


link = Link()
