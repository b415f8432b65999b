"""Our server and `tooldef login`, with oidc-provider as the authorization server."""

import base64
import json
import os
import subprocess
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from harness import FIXTURE, PATIENCE, TOOLDEF, free_port, server

ISSUER = str(Path(__file__).with_name("issuer.cjs"))


def fetch(url: str, body: str | None = None, headers: dict[str, str] | None = None) -> tuple[int, str]:
    """The status, and the challenge or else the body. It follows redirects with cookies, as a browser does."""
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    request = urllib.request.Request(url, body.encode() if body else None, headers or {})
    try:
        with browser.open(request, timeout=PATIENCE) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.headers.get("WWW-Authenticate") or error.read().decode()


def base64url(text: str) -> str:
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def token(issuer: str, resource: str, scope: str = "tools", client: str = "robot") -> str:
    form = urllib.parse.urlencode({"grant_type": "client_credentials", "resource": resource, "scope": scope})
    basic = base64.b64encode(f"{client}:secret".encode()).decode()
    status, body = fetch(f"{issuer}/token", form, {"Authorization": f"Basic {basic}"})
    assert status == 200, body
    return str(json.loads(body)["access_token"])


def call(url: str, name: str, bearer: str | None) -> tuple[int, str]:
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "_meta": meta}}
    headers = {
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    return fetch(url, json.dumps(body), headers | ({"Authorization": f"Bearer {bearer}"} if bearer else {}))


def tokens_are_checked(url: str, issuer: str, same_name: str) -> None:
    status, challenge = call(url, "whoami", None)
    assert status == 401 and "error=" not in challenge, challenge
    metadata = json.loads(fetch(challenge.split('"')[1])[1])
    assert (metadata["resource"], metadata["authorization_servers"]) == (url, [issuer]), metadata

    good, expired = token(issuer, url), token(issuer, url, client="hasty")
    assert '"text":"robot"' in call(url, "whoami", good)[1]
    time.sleep(2.1)
    for kind, bad in {
        "expired": expired,
        "unsigned": base64url('{"alg":"none"}') + "." + good.split(".")[1] + ".",
        "with another key": token(same_name, url),
        "for another audience": token(issuer, url + "/other"),
    }.items():
        status, challenge = call(url, "whoami", bad)
        assert status == 401 and 'error="invalid_token"' in challenge, (kind, status, challenge)

    assert call(url, "whoami", token(issuer, url, "process"))[0] == 403, "it lacks the required scope"
    status, body = call(url, "pid", token(issuer, url, "tools process"))
    assert status == 200 and '"isError":true' not in body, body
    status, challenge = call(url, "pid", good)
    assert status == 403 and 'scope="tools process"' in challenge, "a wider token leaves no grant behind"


def a_person_logs_in(url: str, issuer: str, folder: Path) -> None:
    machine = f'grant_type = "client_credentials", client_id = "robot", client_secret = "secret", issuer = "{issuer}"'
    (folder / "machine.toml").write_text(f'servers.it = {{ url = "{url}", oauth = {{ {machine} }} }}')
    (folder / "tooldef.toml").write_text(f'servers.it.url = "{url}"')
    env = {**os.environ, "XDG_STATE_HOME": str(folder)}

    def run(*command: str) -> str:
        done = subprocess.run([TOOLDEF, *command], cwd=folder, env=env, capture_output=True, text=True, check=False)
        assert "eyJ" not in done.stdout + done.stderr, "a token was printed"
        return (done.stdout + done.stderr).strip()

    def login() -> None:
        with subprocess.Popen([TOOLDEF, "login", "it"], cwd=folder, env=env, stderr=subprocess.PIPE, text=True) as it:
            assert it.stderr
            said = it.stderr.readline()
            assert "Open" in said, said
            answer = fetch(it.stderr.readline().strip())
            if answer[0] != 200:
                it.kill()
            assert it.wait(PATIENCE) == 0, (answer, it.stderr.read())

    assert run("--config", "machine.toml", "call", "it_whoami") == "robot"
    assert run("--config", "machine.toml", "call", "it_pid").isdigit(), "it gets the scope by itself"
    assert "tooldef login" in run("list")
    login()
    assert run("call", "it_whoami") == "ada"
    [file] = folder.glob("tooldef/tokens/*.json")
    assert file.stat().st_mode & 0o077 == 0

    for _ in range(2):  # The second refresh needs the token that the first one gave.
        saved = json.loads(file.read_text())
        saved["login"]["credentials"]["token_response"]["access_token"] = "stale"
        file.write_text(json.dumps(saved))
        assert run("call", "it_whoami") == "ada"

    assert "has to log in" in run("call", "it_pid")
    login()
    assert run("call", "it_pid").isdigit()


def main(folder: Path) -> None:
    with ExitStack() as stack:
        issuers: list[str] = []
        for _ in range(2):
            port = free_port()
            issuers.append(f"http://127.0.0.1:{port}")
            stack.enter_context(server(port, "node", ISSUER, str(port), issuers[0]))
        port = free_port()
        url = f"http://127.0.0.1:{port}/mcp"
        oauth = ["--issuer", issuers[0], "--resource", url, "--require-scope", "tools"]
        stack.enter_context(server(port, FIXTURE, "serve", "--http", str(port), "--with", "grant", *oauth))
        tokens_are_checked(url, *issuers)
        a_person_logs_in(url, issuers[0], folder)
    print("oauth: tokens are checked, and a login is kept, refreshed and widened")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
