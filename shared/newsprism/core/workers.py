"""Child processes that run functions on untrusted input, within limits of time and memory."""

import logging
import os
import pickle
import pkgutil
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from newsprism.errors import BadRecord

MAX_CPU_SECONDS = 5.0  # per call
MAX_WALL_SECONDS = 120.0  # per call, which includes the imports of a new process
MAX_MEMORY_BYTES = 512 * 1024 * 1024  # per process
_LENGTH_BYTES = 8


class WorkerLimitError(BadRecord):
    """A call exceeded a limit, or raised an exception."""


class WorkerPool:
    """Up to `size` processes, which start on demand. Use it from one event loop."""

    def __init__(self, size: int) -> None:
        self._semaphore = anyio.Semaphore(size)
        self._idle_processes: list[Process] = []

    async def run(self, function: str, *arguments: object) -> Any:
        """Return the result of `function`, given as "module:name", or raise `WorkerLimitError`."""
        async with self._semaphore:
            process = await self._acquire_process()
            try:
                with anyio.fail_after(MAX_WALL_SECONDS):
                    result = await _call(process, (function, arguments, MAX_CPU_SECONDS))
            except BaseException as error:
                await _kill(process)
                if not isinstance(error, Exception):
                    raise
                raise WorkerLimitError(
                    f"parsing failed, or took more than {MAX_CPU_SECONDS:g} CPU seconds or "
                    f"{MAX_MEMORY_BYTES >> 20} MB"
                ) from None
            self._idle_processes.append(process)
            return result

    async def close(self) -> None:
        while self._idle_processes:
            await _kill(self._idle_processes.pop())

    async def _acquire_process(self) -> Process:
        while self._idle_processes:
            if (process := self._idle_processes.pop()).returncode is None:
                return process
            await _kill(process)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        # In a new session, a terminal's SIGINT does not look like a failure of the current call.
        return await anyio.open_process(
            [sys.executable, "-P", "-m", __name__],
            stderr=None,
            env=environment,
            start_new_session=True,
        )


async def _call(process: Process, request: object) -> Any:
    assert process.stdin and process.stdout
    await process.stdin.send(pickle.dumps(request))
    stream = BufferedByteReceiveStream(process.stdout)
    length = int.from_bytes(await stream.receive_exactly(_LENGTH_BYTES))
    return pickle.loads(await stream.receive_exactly(length))


async def _kill(process: Process) -> None:
    with anyio.CancelScope(shield=True):
        with suppress(ProcessLookupError):
            process.kill()
        await process.aclose()


def _serve_requests() -> None:
    """Answer the calls on standard input until it closes or a call fails."""
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    logging.disable()
    with suppress(ValueError):  # The inherited limit is lower.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        name, arguments, cpu_seconds = pickle.load(sys.stdin.buffer)
        function = pkgutil.resolve_name(name)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # SIGPROF terminates the process.
        try:
            reply = pickle.dumps(function(*arguments))
        except Exception:
            return
        output.write(len(reply).to_bytes(_LENGTH_BYTES) + reply)
        output.flush()


if __name__ == "__main__":
    _serve_requests()
