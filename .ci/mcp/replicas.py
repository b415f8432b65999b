"""Two servers that share a Redis store, behind nginx as runtime/docs/mcp.md sets it up."""

import http.client
import json
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import FIXTURE, PATIENCE, free_port, server, until

TOKEN = "a-token-for-this-check"
HELD, LOADERS = 20, 4


@dataclass
class Answer:
    replica: str
    message: Any  # None if the call was lost

    @property
    def text(self) -> str:
        return str(self.message["result"]["content"][0]["text"])


def call(port: int, name: str, arguments: dict[str, Any], **more: Any) -> Answer:
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    }
    params = {"name": name, "arguments": arguments, "_meta": meta, **more}
    headers = {
        "Host": "tools.example.com",
        "Authorization": f"Bearer {TOKEN}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    connection.request("POST", "/mcp", body, headers)
    with connection.getresponse() as response:
        assert response.status in (200, 502), response.status
        try:
            message = json.load(response) if response.status == 200 else None
        except http.client.IncompleteRead:
            message = None
        return Answer(response.headers["X-Replica"], message)


def nginx_config(folder: Path, port: int, replicas: list[int]) -> str:
    documented = re.findall(r"```nginx\n(.*?)```", Path("runtime/docs/mcp.md").read_text(), re.DOTALL)[0]
    config = re.sub(r" *ssl_certificate.*\n", "", documented)
    for old, new in [
        ("listen 443 ssl;", f"listen 127.0.0.1:{port}; add_header X-Replica $upstream_addr always;"),
        ("127.0.0.1:8001", f"127.0.0.1:{replicas[0]}"),
        ("127.0.0.1:8002", f"127.0.0.1:{replicas[1]}"),
    ]:
        assert old in config, f"runtime/docs/mcp.md no longer has {old}"
        config = config.replace(old, new)
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    start = f"daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors; events {{}}"
    (folder / "nginx.conf").write_text(f"{start} http {{ access_log off; {paths} {config} }}")
    return str(folder / "nginx.conf")


def approval_crosses(port: int) -> None:
    asked = call(port, "refund", {"amount": 5})
    yes = {
        "requestState": asked.message["result"]["requestState"],
        "inputResponses": {"approval": {"action": "accept", "content": {"ok": True}}},
    }
    finished = call(port, "refund", {"amount": 5}, **yes)
    assert finished.text == "Refunded 5." and finished.replica != asked.replica, (asked, finished)
    assert all("error" in call(port, "refund", {"amount": 5}, **yes).message for _ in range(2)), "replayed"

    yes["requestState"] = call(port, "refund", {"amount": 5}).message["result"]["requestState"]
    with ThreadPoolExecutor(8) as pool:
        racing = list(pool.map(lambda _: call(port, "refund", {"amount": 5}, **yes), range(8)))
    assert sum("result" in answer.message for answer in racing) == 1, racing


def recovery_crosses(port: int) -> None:
    handle = re.findall(r"handle (\w{32})", call(port, "lines", {"lines": 200}).text)[0]
    reads = [call(port, "read_result", {"handle": handle, "page": 2}) for _ in range(2)]
    assert reads[0].replica != reads[1].replica and all("line 200" in read.text for read in reads), reads


def a_death_loses_only_its_own_calls(port: int, folder: Path, victim: subprocess.Popen[bytes]) -> str:
    log, release = folder / "log", folder / "release"
    log.touch()
    stop = threading.Event()
    quick: list[tuple[float, Answer]] = []

    def work(name: str, wait_for: Path) -> Answer:
        return call(port, "work", {"log": str(log), "id": name, "until": str(wait_for)})

    def load(loader: int) -> None:
        while not stop.is_set():
            started = time.monotonic()
            quick.append((started, work(f"quick-{loader}-{started}", folder)))

    def runs() -> list[list[str]]:
        return [line.split() for line in log.read_text().splitlines()]

    with ThreadPoolExecutor(HELD + LOADERS) as pool:
        try:
            held = {f"held-{n}": pool.submit(work, f"held-{n}", release) for n in range(HELD)}
            until(lambda: len(runs()) == HELD)
            loaders = [pool.submit(load, loader) for loader in range(LOADERS)]
            until(lambda: len(quick) >= 200)
            victim.kill()
            victim.wait()
            died, before = time.monotonic(), len(quick)
            until(lambda: len(quick) >= before + 200)
        finally:
            stop.set()
            release.touch()
        for loader in loaders:
            loader.result()

    lost = {name for name, answer in held.items() if answer.result().message is None}
    assert lost == {name for name, pid in runs() if name in held and int(pid) == victim.pid}, lost
    assert 0 < len(lost) < HELD, "both replicas had calls"
    lost_quick = [started for started, answer in quick if answer.message is None]
    assert len(lost_quick) <= LOADERS and all(started < died for started in lost_quick), lost_quick
    assert max(Counter(name for name, _ in runs()).values()) == 1, "a call ran twice"
    return f"lost its {len(lost)} of {HELD} long calls and {len(lost_quick)} of {len(quick)} short ones"


def main(folder: Path) -> None:
    with ExitStack() as stack:
        redis = free_port()
        options = ["--bind", "127.0.0.1", "--port", str(redis), "--save", "", "--dir", str(folder)]
        stack.enter_context(server(redis, "redis-server", *options))
        ports, replicas = [], []
        for _ in range(2):
            ports.append(free_port())
            serve = ["serve", "--http", str(ports[-1]), "--stateless", "--allow-host", "tools.example.com"]
            parts = ["--with", "recovery", "--with", f"redis://127.0.0.1:{redis}"]
            replica = server(ports[-1], FIXTURE, *serve, *parts, env={"TOOLDEF_TOKEN": TOKEN})
            replicas.append(stack.enter_context(replica))
        port = free_port()
        stack.enter_context(server(port, "nginx", "-e", "stderr", "-c", nginx_config(folder, port, ports)))

        approval_crosses(port)
        recovery_crosses(port)
        print(f"replicas: passed; a killed one {a_death_loses_only_its_own_calls(port, folder, replicas[0])}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
