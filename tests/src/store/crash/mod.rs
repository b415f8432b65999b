//! Approved payments survive `SIGKILL`: none is paid twice, and the history hides none that was paid.
//!
//! Each payment is paused, then resumed by two processes at once, which are killed at some stage.
//! Then it is resumed again, or abandoned. The stages are whatever an undisturbed payment passes.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;

use serde_json::{Value, json};

const PAYMENTS: usize = 320;
/// How many payments are under way at once.
const LANES: usize = 4;

#[test]
fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    pay_and_crash(folder.path().join("tools.db").to_str().unwrap());
}

#[test]
fn on_postgres() {
    let (server, _) = super::postgres::start();
    let (socket, port) = (server.path(""), server.port);
    pay_and_crash(&format!("postgres://clerk@/shop?host={socket}&port={port}"));
}

fn pay_and_crash(store: &str) {
    let ledger = tempfile::NamedTempFile::new().unwrap();
    let shop = &Shop {
        store,
        ledger: ledger.path(),
    };
    let stages = &shop.stages();
    let payments: Vec<Payment> = thread::scope(|scope| {
        let lane = |lane| {
            scope.spawn(move || {
                let mut workers = [shop.worker(), shop.worker()];
                let numbers = (lane..PAYMENTS).step_by(LANES);
                Vec::from_iter(numbers.map(|number| make_payment(&mut workers, number, stages)))
            })
        };
        let lanes = Vec::from_iter((0..LANES).map(lane));
        lanes
            .into_iter()
            .flat_map(|lane| lane.join().unwrap())
            .collect()
    });

    let ledger = std::fs::read_to_string(ledger.path()).unwrap();
    let (mut kills, mut endings, mut all_keys) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for payment in &payments {
        let start = format!("{} ", payment.number);
        let requests = Vec::from_iter(ledger.lines().filter_map(|line| line.strip_prefix(&start)));
        payment.check(&requests);
        assert!(
            requests.first().is_none_or(|key| all_keys.insert(*key)),
            "{payment:#?}"
        );
        kills.extend(&payment.kills);
        endings.insert((
            payment.last()["status"].as_str().unwrap(),
            !requests.is_empty(),
        ));
    }

    // The test means something only if every stage and every ending came up.
    assert_eq!(kills, stages.iter().flatten().collect());
    let expected = [
        ("interrupted", false),
        ("interrupted", true),
        ("not_run", false),
        ("succeeded", true),
    ];
    assert_eq!(endings, expected.into());
}

#[derive(Debug, Default)]
struct Payment {
    number: usize,
    is_idempotent: bool,
    is_abandoned: bool,
    kills: Vec<String>,
    /// What each process that lived to answer would have put in the history.
    answers: Vec<Value>,
}

fn make_payment(
    workers: &mut [Worker; 2],
    number: usize,
    [pausing, resuming]: &[Vec<String>; 2],
) -> Payment {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let mut payment = Payment {
        number,
        is_idempotent: random.u8(..4) == 0,
        is_abandoned: random.u8(..4) == 0,
        ..Payment::default()
    };
    let tool = if payment.is_idempotent {
        "pay_by_key"
    } else {
        "pay"
    };
    let pause = json!({"action": "pause", "payment": number, "tool": tool});
    if let Some(stage) = pausing.get(number % (4 * pausing.len())) {
        // The response is then delivered again.
        payment
            .kills
            .extend(workers[0].run_until(&pause, Some(stage), random.bool()).0);
    }
    let paused = &workers[0].run(&pause)["paused"];

    let resume = json!({"action": "resume", "payment": number, "paused": paused});
    let stage = &resuming[number % resuming.len()];
    let other = [Some(stage), Some(stage), random.choice(resuming), None][random.usize(..4)];
    let (runs_on, [one, two]) = (random.u8(..3) == 0, workers);
    let raced = thread::scope(|scope| {
        let first = scope.spawn(|| one.run_until(&resume, Some(stage), runs_on));
        [
            two.run_until(&resume, other, runs_on),
            first.join().unwrap(),
        ]
    });
    for (kill, answer) in raced {
        payment.kills.extend(kill);
        payment.answers.extend(answer);
    }

    if payment.is_abandoned {
        let abandon = json!({"action": "abandon", "payment": number, "paused": paused});
        payment.answers.push(one.run(&abandon));
    }
    payment.answers.push(two.run(&resume));
    payment
}

impl Payment {
    fn last(&self) -> &Value {
        self.answers.last().unwrap()
    }

    /// `requests` are the keys with which the bank was asked for this payment.
    fn check(&self, requests: &[&str]) {
        let paid = match self.is_idempotent {
            true => BTreeSet::from_iter(requests).len(),
            false => requests.len(),
        };
        assert!(paid <= 1, "paid {paid} times: {self:#?}");
        for answer in &self.answers {
            let history = answer["history"].as_str().unwrap();
            let is_true = match answer["status"].as_str().unwrap() {
                "succeeded" => paid == 1 && history.contains(&format!("Paid {}.", self.number)),
                "interrupted" => history.contains("may have taken effect"),
                _ => paid == 0 && self.is_abandoned,
            };
            assert!(is_true, "paid {paid} times: {self:#?}");
        }
        let last = self.last();
        assert_eq!(
            last["is_listed"],
            last["status"] == "interrupted",
            "{self:#?}"
        );
        if self.is_idempotent && !self.is_abandoned {
            assert_eq!(last["status"], "succeeded", "{self:#?}");
        }
    }
}

struct Shop<'a> {
    store: &'a str,
    ledger: &'a Path,
}

impl Shop<'_> {
    fn worker(&self) -> Worker {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crash-worker"));
        command.arg(self.store).arg(self.ledger);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Worker {
            command,
            process: None,
        }
    }

    /// The stages of pausing, and those of resuming.
    fn stages(&self) -> [Vec<String>; 2] {
        let mut worker = self.worker();
        let paused = worker.run(&json!({"action": "pause", "payment": PAYMENTS, "tool": "pay"}));
        let resume = json!({"action": "resume", "payment": PAYMENTS, "paused": paused["paused"]});
        [&paused, &worker.run(&resume)]
            .map(|answer| serde_json::from_value(answer["stages"].clone()).unwrap())
    }
}

/// A process, which is started again when it has been killed.
struct Worker {
    command: Command,
    process: Option<(Child, BufReader<ChildStdout>)>,
}

impl Worker {
    fn run(&mut self, job: &Value) -> Value {
        self.run_until(job, None, false).1.unwrap()
    }

    /// The stage at which it was killed, if it came there, and its answer, if it got that out.
    fn run_until(
        &mut self,
        job: &Value,
        kill_at: Option<&String>,
        runs_on: bool,
    ) -> (Option<String>, Option<Value>) {
        let (child, output) = self.process.get_or_insert_with(|| {
            let mut child = self.command.spawn().unwrap();
            let output = BufReader::new(child.stdout.take().unwrap());
            (child, output)
        });
        let mut job = job.clone();
        (job["kill_at"], job["runs_on"]) = (json!(kill_at), json!(runs_on));
        writeln!(child.stdin.as_ref().unwrap(), "{job}").unwrap();

        let mut lines = output
            .lines()
            .filter_map(|line| line.unwrap().parse::<Value>().ok());
        let first = lines
            .next()
            .unwrap_or_else(|| panic!("the worker failed at {job}"));
        let Some(stage) = first["kill"].as_str() else {
            return (None, Some(first));
        };
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(9), "{job}");
        let answer = lines.find(|line| line["kill"].is_null());
        self.process = None;
        (Some(stage.to_owned()), answer)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.process {
            _ = child.kill();
            _ = child.wait();
        }
    }
}
