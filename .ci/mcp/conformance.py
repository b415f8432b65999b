"""The official conformance suite's tool and transport scenarios, on both revisions. runtime/docs/mcp.md lists the rest."""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PATIENCE, PEERS, fixture

BOTH = [
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]
EARLIER = [
    "server-initialize",
    "ping",
    "tools-call-elicitation",
    "elicitation-sep1034-defaults",
    "elicitation-sep1330-enums",
]
LATEST = [
    "server-stateless",
    "caching",
    "http-header-validation",
    "http-custom-header-server-validation",
    "input-required-result-multi-round",
    "input-required-result-request-state",
    "input-required-result-missing-input-response",
    "input-required-result-result-type",
    "input-required-result-unsupported-methods",
    "input-required-result-tampered-state",
    "input-required-result-validate-input",
]
# The suite skips its one other, `tasks-status-notifications`.
TASKS = [
    "tasks-lifecycle",
    "tasks-capability-negotiation",
    "tasks-wire-fields",
    "tasks-request-state-removal",
    "tasks-mrtr-input",
    "tasks-request-headers",
    "tasks-dispatch-and-envelope",
    "tasks-required-task-error",
    "tasks-mrtr-composition",
]

RUNS = [
    *(("conformance-2025", "2025-11-25", scenario) for scenario in BOTH + EARLIER),
    ("conformance-2026", "2025-11-25", "server-session-lifecycle"),
    *(("conformance-2026", "2026-07-28", scenario) for scenario in TASKS + BOTH + LATEST),
]

# Checks inside those scenarios that need a feature which a tool server does not have.
OUT_OF_SCOPE = {
    "sep-2575-server-rejects-undeclared-capability": "sampling",
    "sep-2575-missing-capability-http-400": "sampling",
    "sep-2549-prompts-list-caching-hints": "prompts",
    "sep-2549-resources-list-caching-hints": "resources",
    "sep-2549-resources-templates-list-caching-hints": "resources",
}


def run(url: str, suite: str, revision: str, scenario: str) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["node", str(PEERS / suite / "dist/index.js"), "server", "--url", url, "--scenario", scenario]
        options = ["--spec-version", revision, "--output-dir", folder]
        if scenario in TASKS:  # An extension belongs to no revision.
            options.append("--force")
        done = subprocess.run(command + options, check=False, capture_output=True, text=True, timeout=PATIENCE)
        checks = [check for file in Path(folder).rglob("checks.json") for check in json.loads(file.read_text())]
    assert any(check["status"] == "SUCCESS" for check in checks), f"{scenario}: {done.stdout}{done.stderr}"
    return checks


def main() -> int:
    passed, failed = {"2025-11-25": 0, "2026-07-28": 0}, 0
    with fixture("--with", "conformance") as url, ThreadPoolExecutor(2) as pool:
        for (_, revision, scenario), checks in zip(RUNS, pool.map(lambda it: run(url, *it), RUNS)):
            for check in checks:
                passed[revision] += check["status"] == "SUCCESS"
                if check["status"] in ("FAILURE", "WARNING") and check["id"] not in OUT_OF_SCOPE:
                    print(f"{revision} {scenario}: {check['id']}: {check['status']}: {check.get('errorMessage')}")
                    failed += 1
    print(f"conformance: {len(RUNS)} scenarios, checks passed {passed}, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
