#!/usr/bin/env python3
"""What each library costs to build: a one-tool program from nothing, and 200 tools on built dependencies.

Usage: build_cost.py [--rounds N] [LIBRARY ...]
Times are CPU seconds of a debug build. The programs are written to target/build-cost.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SERDE = 'schemars = "1"\nserde = { version = "1", features = ["derive"] }\nserde_json = "1"\n'
PARAMETERS = (
    "\n/// Where to look.\nplace: String,\n/// How far.\nradius: u32,\n/// Open ones only.\nopen: Option<bool>,\n"
)
PATTERN = "Input{0} {{ place, radius, open }}"
STRUCT = "#[derive(serde::Deserialize, schemars::JsonSchema)]\nstruct Input{0} {{" + PARAMETERS + "}}\n"
BODY = 'format!("{0} {{place}} {{radius}} {{open:?}}")'


def each(count: int, template: str) -> str:
    return "".join(template.format(number) for number in range(count))


def program(items: str, statements: str) -> str:
    start = (
        '#[tokio::main(flavor = "current_thread")]\nasync fn main() {\nlet text = std::env::args().next().unwrap();\n'
    )
    return f"{items}{start}{statements}}}\n"


def floor(count: int) -> str:
    items = each(count, STRUCT + "async fn find{0}(" + PATTERN + ": Input{0}) -> String {{ " + BODY + " }}\n")
    schemas = each(count, 'println!("{{:?}}", schemars::schema_for!(Input{0}));\n')
    arms = each(count, '"find{0}" => find{0}(serde_json::from_str(&text).unwrap()).await,\n')
    return program(items, schemas + 'println!("{}", match &*text {\n' + arms + "_ => text });\n")


def tooldef(count: int) -> str:
    tool = "/// Find.\n#[tooldef::tool]\nasync fn find{0}(" + PARAMETERS + ") -> String {{ " + BODY + " }}\n"
    call = 'println!("{}", tooldef::ToolManager::discover().unwrap().call(&text, &text).await.text());\n'
    return program(each(count, tool), call)


def llm_tool(count: int) -> str:
    tool = "/// Find.\n#[llm_tool::llm_tool]\nasync fn find{0}(" + PARAMETERS + ") -> String {{ " + BODY + " }}\n"
    register = "let mut tools = llm_tool::ToolRegistry::new();\n" + each(count, "tools.register(Find{0});\n")
    call = 'println!("{:?}", tools.dispatch_str(&text, &text, &llm_tool::ToolContext::new()).await);\n'
    return program(each(count, tool), register + call)


def rmcp(count: int) -> str:
    signature = "async fn find{0}(&self, Parameters(" + PATTERN + "): Parameters<Input{0}>) -> String"
    methods = each(count, "/// Find.\n#[rmcp::tool]\n" + signature + " {{ " + BODY + " }}\n")
    items = "use rmcp::handler::server::wrapper::Parameters;\nstruct Server;\n" + each(count, STRUCT)
    items += "#[rmcp::tool_router]\nimpl Server {\n" + methods + "}\n"
    return program(items, 'println!("{text} {:?}", Server::tool_router().list_all());\n')


def rig(count: int) -> str:
    returns = "Result<String, rig::tool::ToolExecutionError>"
    tool = (
        "/// Find.\n#[rig::rig_tool]\nasync fn find{0}(" + PARAMETERS + ") -> " + returns + " {{ Ok(" + BODY + ") }}\n"
    )
    register = "let mut tools = rig::tool::ToolSet::default();\n" + each(count, "tools.add_tool(Find{0});\n")
    call = 'println!("{:?}", tools.execute(&text, &text, &mut rig::tool::ToolContext::new()).await);\n'
    return program(each(count, tool), register + call)


@dataclass(frozen=True)
class Library:
    source: Callable[[int], str]
    dependencies: str


LIBRARIES = {
    "floor": Library(floor, SERDE),
    "tooldef": Library(tooldef, f'tooldef = {{ path = "{HERE.parents[2] / "runtime"}" }}\n'),
    "llm-tool": Library(llm_tool, 'llm-tool = "=0.10.5"\n' + SERDE),
    "rmcp": Library(
        rmcp, 'rmcp = { version = "=3.16.0", default-features = false, features = ["macros", "server"] }\n' + SERDE
    ),
    "rig": Library(
        rig, 'rig = { version = "=0.44.0", default-features = false, features = ["agent", "derive"] }\n' + SERDE
    ),
}


def cargo(folder: Path, *arguments: str) -> str:
    # A registry's crates are built without incremental state, and tooldef here should be too.
    environment = {**os.environ, "RUSTC_WRAPPER": "", "CARGO_INCREMENTAL": "0"}
    command = ["cargo", "--quiet", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_seconds(folder: Path, source: str) -> float:
    (folder / "src/main.rs").write_text(source)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cargo(folder, "build")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(name: str) -> tuple[int, float, float]:
    """The number of crates, and the seconds for the clean build and for 200 tools."""
    library, folder = LIBRARIES[name], HERE / "target/build-cost" / name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "src").mkdir(parents=True)
    (folder / "src/main.rs").touch()
    manifest = '[package]\nname = "program"\nedition = "2024"\n[workspace]\n[dependencies]\n' + library.dependencies
    (folder / "Cargo.toml").write_text(manifest + 'tokio = { version = "1", features = ["macros", "rt"] }\n')
    cargo(folder, "fetch")
    tree = cargo(folder, "tree", "--edges", "normal", "--prefix", "none").splitlines()[1:]
    crates = len({tuple(line.split()[:2]) for line in tree})
    return crates, build_seconds(folder, library.source(1)), build_seconds(folder, library.source(200))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("libraries", nargs="*", default=list(LIBRARIES))
    options = parser.parse_args()
    rounds = [{name: measure(name) for name in options.libraries} for _ in range(options.rounds)]
    print(f"{'':10}{'crates':>8}{'clean':>10}{'200 tools':>12}")
    for name in options.libraries:
        crates, clean, many = map(statistics.median, zip(*(one[name] for one in rounds), strict=True))
        print(f"{name:10}{crates:8.0f}{clean:8.1f} s{many:10.1f} s")


if __name__ == "__main__":
    main()
