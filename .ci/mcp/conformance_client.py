"""The official conformance suite's scenarios for a client: every dated one about OAuth, and forms."""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import FIXTURE, LOOPBACK, PATIENCE, PEERS

SUITE = ["node", "--require", LOOPBACK, str(PEERS / "conformance-2026/dist/index.js")]
OTHERS = ["auth/client-credentials-basic", "elicitation-sep1034-client-defaults"]


def faults(scenario: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--scenario", scenario, "--timeout", f"{PATIENCE}000", "--output-dir", folder]
        command = [*SUITE, "client", "--command", f"{FIXTURE} client", *options]
        done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=2 * PATIENCE)
        checks = [check for file in Path(folder).rglob("checks.json") for check in json.loads(file.read_text())]
    found = [f"{it['id']}: {it['description']}" for it in checks if it["status"] in ("FAILURE", "WARNING")]
    if found or done.returncode or not any(check["status"] == "SUCCESS" for check in checks):
        found.append(done.stderr[-1000:])
    return [f"{scenario}: {fault}" for fault in found]


def main() -> int:
    listed = subprocess.run([*SUITE, "list"], check=True, capture_output=True, text=True).stdout
    dated = re.findall(r"- (auth/\S+) \[20", listed)
    assert len(dated) > 20, listed
    with ThreadPoolExecutor(2) as pool:
        found = [fault for some in pool.map(faults, dated + OTHERS) for fault in some]
    print(*found, f"conformance_client: {len(dated + OTHERS)} scenarios, {len(found)} faults", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
