"""The transport between the host's `Engine` and the engine at the end of a serial line."""

import os
from contextlib import suppress
from time import monotonic

import numpy as np

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import import_optional
from pulsegate.engine.backends.serial.design import BAUD_RATE, CLOCK_MHZ, FIFO_WORDS
from pulsegate.engine.backends.serial.framing import FLAG, decode_frame, encode_frame
from pulsegate.engine.protocol import WORD, Request, TransportError, Words, encode_header, read_status

TIMEOUT_S = 1.0
# A word takes up to 16 bytes of 10 bits on the line. It holds four time steps, which may each need 2,048 weight rows.
TIMEOUT_PER_WORD_S = 2 * (160 / BAUD_RATE + 4 * 2048 / (CLOCK_MHZ * 1e6))
POLL_INTERVAL_S = 0.05
WRITE_TIMEOUT_S = 10.0  # the line has no flow control, so only a hung USB adapter blocks a write


class SerialDriver:
    """Holds the port exclusively. `Engine` reloads the model and retries after each `TransportError`."""

    # This limits a batch of windows. A load or a single window may be longer: the engine consumes it as it arrives.
    max_words = min(FIFO_WORDS.values())

    def __init__(self, port: str) -> None:
        serial = import_optional("serial", "serial")
        try:
            self._port = serial.Serial(
                port, BAUD_RATE, timeout=POLL_INTERVAL_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            is_locked = isinstance(error.__context__, BlockingIOError)
            cause = (
                "another process or engine is using it" if is_locked else getattr(error.__context__, "strerror", error)
            )
            raise PulsegateError(f"cannot open the serial port {port}: {cause}") from error
        self._received = b""
        self._is_synchronized = False

    def exchange_words(self, request: Words, reply_words: int) -> Words:
        """Send one request and return its reply. After a failure or an interrupt, the next call resets the engine."""
        if not self._port.is_open:
            raise PulsegateError(f"the serial port {self._port.name} is closed")
        was_synchronized, self._is_synchronized = self._is_synchronized, False
        try:
            if not was_synchronized:
                self._synchronize_line()
            self._port.write(encode_frame(request))
            timeout_s = TIMEOUT_S + (len(request) + reply_words) * TIMEOUT_PER_WORD_S
            frame = self._read_frame(monotonic() + timeout_s)
            if frame is None:
                raise TransportError(f"the board did not finish its reply within {timeout_s:.1f} s")
            reply = _decode_reply(frame, request)
        except TransportError as error:
            raise TransportError(f"{self._port.name}: {error}") from error
        except OSError as error:  # pyserial's exceptions are among these
            raise TransportError(f"{self._port.name}: the port failed; is the cable unplugged? ({error})") from error
        self._is_synchronized = True
        return reply

    def close(self) -> None:
        self._port.close()

    def _synchronize_line(self) -> None:
        """Reset the engine, and discard what the board sends up to its reply to a new INFO request."""
        request = np.array([encode_header(Request.INFO) | os.urandom(1)[0]], WORD)
        # The first FLAG ends any partial frame. The second is an empty frame, which is invalid and resets the engine.
        self._port.write(2 * FLAG + encode_frame(request))
        # The remainder of a long request may still be queued.
        timeout_s = TIMEOUT_S + max(FIFO_WORDS.values()) * TIMEOUT_PER_WORD_S / 2
        deadline = monotonic() + timeout_s
        while (frame := self._read_frame(deadline)) is not None:
            with suppress(TransportError):
                _decode_reply(frame, request)
                return
            if monotonic() > deadline and FLAG not in self._received:
                break  # another device, which keeps sending
        raise TransportError(
            f"no valid reply from an engine within {timeout_s:.1f} s; "
            "check the port, and program the board with the result of `make bitstream BOARD=ulx3s`"
        )

    def _read_frame(self, deadline: float) -> bytes | None:
        """The bytes before the next FLAG, or None if it does not arrive in time."""
        is_expired = False
        while FLAG not in self._received:
            if is_expired:
                return None
            # Read once more after the deadline, because this process may have been descheduled until then.
            is_expired = monotonic() > deadline
            self._received += self._port.read(max(1, self._port.in_waiting))
        frame, _, self._received = self._received.partition(FLAG)
        return frame


def _decode_reply(frame: bytes, request: Words) -> Words:
    reply = decode_frame(frame)
    read_status(int(reply[-1]), int(request[0]) & 0xFF)  # a reply to another request means lost synchronization
    return reply
