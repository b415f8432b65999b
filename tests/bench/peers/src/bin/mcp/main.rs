//! Calls a second over MCP, one at a time, to a server in another process. With `PYTHON` set to an
//! interpreter that has `fastmcp`, that is measured too.

mod client;
mod servers;

use std::process::Command;
use std::time::{Duration, Instant};

use client::Client;
use serde_json::Value;
use tooldef_bench::{median, workload};

const ROUNDS: usize = 101;
const ROUND: Duration = Duration::from_millis(25);

fn commands() -> Vec<(&'static str, Command)> {
    let ourselves = |name| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg(name);
        (name, command)
    };
    let fastmcp = std::env::var_os("PYTHON").map(|python| {
        let mut command = Command::new(python);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/fastmcp_server.py"));
        command.env("FASTMCP_CHECK_FOR_UPDATES", "off");
        ("FastMCP", command)
    });
    [ourselves("rmcp"), ourselves("tooldef")]
        .into_iter()
        .chain(fastmcp)
        .collect()
}

fn rate(client: &mut Client, case: &workload::Case) -> f64 {
    let (start, mut calls) = (Instant::now(), 0.0);
    while start.elapsed() < ROUND {
        client.call(case);
        calls += 1.0;
    }
    calls / start.elapsed().as_secs_f64()
}

fn answer(client: &mut Client, case: &workload::Case) -> Value {
    let response: Value = serde_json::from_str(&client.call(case)).unwrap();
    let text = response["result"]["content"][0]["text"].as_str();
    text.and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| panic!("{response}"))
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    if let Some(name) = arguments.next() {
        return servers::serve(&name, arguments.next().map(|port| port.parse().unwrap()));
    }
    for (transport, start) in [
        ("stdio", Client::stdio as fn(Command) -> Client),
        ("HTTP", Client::http),
    ] {
        let (names, mut clients): (Vec<_>, Vec<_>) = commands()
            .into_iter()
            .map(|(name, command)| (name, start(command)))
            .unzip();
        for case in &workload::bare_cases() {
            let answers: Vec<_> = clients
                .iter_mut()
                .map(|client| answer(client, case))
                .collect();
            assert!(
                answers.iter().all(|answer| *answer == answers[0]),
                "the servers disagree"
            );

            println!("{transport}, {}", case.title);
            let rounds: Vec<Vec<_>> = (0..ROUNDS)
                .map(|_| {
                    clients
                        .iter_mut()
                        .map(|client| rate(client, case))
                        .collect()
                })
                .collect();
            for (place, name) in names.iter().enumerate() {
                let rate = median(rounds.iter().map(|round| round[place]).collect());
                let ratio = median(rounds.iter().map(|round| round[place] / round[0]).collect());
                println!("  {name:10}{rate:>8.0} /s{ratio:>8.2}x");
            }
        }
    }
}
