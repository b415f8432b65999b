"""What the MCP checks share. Every server listens on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

PROGRAMS = Path(os.environ["PROGRAMS"])
FIXTURE = str(PROGRAMS / "mcp-fixture")
TOOLDEF = str(PROGRAMS / "tooldef")
PEERS = Path(os.environ["MCP_PEERS"])
LOOPBACK = str(Path(__file__).with_name("loopback.cjs"))
PATIENCE = 120


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "it hangs"
        time.sleep(0.02)


@contextmanager
def server(port: int, *command: str, env: Mapping[str, str] = {}) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a program, once it listens on `port`, for as long as the block lasts."""
    process = subprocess.Popen(command, env={**os.environ, **env}, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    def listens() -> bool:
        assert process.poll() is None, f"{command[0]} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(listens)
        yield process
    finally:
        process.terminate()
        process.wait(PATIENCE)


@contextmanager
def fixture(*options: str, env: Mapping[str, str] = {}) -> Iterator[str]:
    """Serves the tests' tools over HTTP, and gives the URL."""
    port = free_port()
    with server(port, FIXTURE, "serve", "--http", str(port), *options, env=env):
        yield f"http://127.0.0.1:{port}/mcp"
