//! The embedded interpreter against CPython. This needs `python3`, 3.11 or later.
//!
//! Each line of the two lists is a script, with ` ⏎ ` between its lines. Its last value is printed.

use std::io::Seek;
use std::process::Command;

use fastrand::Rng;
use serde_json::json;

use super::repl;
use crate::user::User;

const IMPORTS: &str = "\
import base64, binascii, collections, dataclasses, functools, itertools, json, math, re, typing, unicodedata
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
";

fn script(case: &str) -> String {
    let case = case.replace(" ⏎ ", "\n");
    let (before, last) = case.rsplit_once('\n').unwrap_or(("", &case));
    if last.starts_with("print") || last.starts_with("except") {
        return format!("{IMPORTS}{case}");
    }
    format!("{IMPORTS}{before}\nprint(repr(({last})))")
}

fn cpython(scripts: &[String]) -> Vec<String> {
    let mut input = tempfile::tempfile().unwrap();
    serde_json::to_writer(&input, scripts).unwrap();
    input.rewind().unwrap();
    let oracle = Command::new("python3")
        .args([
            "-X",
            "utf8",
            "-W",
            "ignore",
            "-c",
            include_str!("oracle.py"),
        ])
        .env("TZ", "UTC0")
        .stdin(input)
        .output()
        .expect("this test needs python3");
    assert!(oracle.status.success(), "{oracle:?}");
    serde_json::from_slice(&oracle.stdout).unwrap()
}

/// Whether two lists differ only where a float lies halfway between its two shortest spellings.
/// CPython prints the even one, and monty the upper one. Both read back as the very same float.
fn is_same_but_for_ties(ours: &str, theirs: &str) -> bool {
    let is_tie = |a: &str, b: &str| {
        let float = |text: &str| text.parse::<f64>().ok().filter(|_| text.contains('.'));
        a.len() == b.len() && float(a).is_some() && float(a) == float(b)
    };
    let [ours, theirs] =
        [ours, theirs].map(|text| Vec::from_iter(text.split(['(', ',', ' ', ')'])));
    ours.len() == theirs.len()
        && ours
            .iter()
            .zip(theirs)
            .all(|(a, b)| *a == b || is_tie(a, b))
}

async fn assert_same(cases: &[&str], is_equal: fn(&str, &str) -> bool) {
    let user = User::of(repl().imports(true).max_output_bytes(1 << 20));
    let scripts: Vec<_> = cases.iter().map(|case| script(case)).collect();
    let mut differences = Vec::new();
    for ((case, code), theirs) in cases.iter().zip(&scripts).zip(cpython(&scripts)) {
        let ours = (user
            .0
            .call("python_repl", &json!({ "code": code }).to_string()))
        .await;
        let last = ours.text().lines().last().unwrap_or_default();
        let is_same = match theirs.strip_prefix('!') {
            Some(kind) => ours.is_error() && last.split(':').next().unwrap().ends_with(kind),
            None => !ours.is_error() && is_equal(ours.text(), theirs.trim_end_matches('\n')),
        };
        if !is_same {
            differences.push(format!(
                "{case}\n  ours: {}\n  theirs: {theirs}",
                ours.text()
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
async fn these_scripts_end_as_in_cpython() {
    let cases = Vec::from_iter(include_str!("same.txt").lines());
    assert_same(&cases, |ours, theirs| ours == theirs).await;
}

#[tokio::test]
async fn these_scripts_are_refused_as_the_interpreters_own_lack() {
    let user = User::of(repl().imports(true));
    for case in include_str!("refused.txt").lines() {
        user.fails(
            &script(case),
            "NotImplementedError: The embedded interpreter",
        )
        .await;
    }
}

fn pick<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(choices.split(' ').collect::<Vec<_>>()).unwrap()
}

fn pattern(rng: &mut Rng, may_nest: bool) -> String {
    let mut part = |_| match rng.u8(..5) {
        0 if may_nest => pick(rng, r"^ $ \b \Z (?=a) (?!b) (?<=a) (?<!b)").to_owned(),
        1 if may_nest => format!(
            "({}|{}){}",
            pattern(rng, false),
            pattern(rng, false),
            pick(rng, " ?")
        ),
        _ => [
            pick(rng, r"a b . \s \w \W [ab] [^a] é"),
            pick(rng, "  * + ? *? +? {1,2}"),
        ]
        .concat(),
    };
    (0..2).map(&mut part).collect()
}

#[tokio::test]
async fn generated_patterns_and_numbers_give_the_same() {
    let mut rng = Rng::with_seed(7);
    let mut cases = Vec::new();
    for _ in 0..30 {
        let pattern = pattern(&mut rng, true);
        let text: String = (0..6)
            .map(|_| pick(&mut rng, r"a a b \x20 1 \n é"))
            .collect();
        let given = format!("r'{pattern}', '{text}'");
        cases.push(format!(
            "re.findall({given}), re.split({given}), re.sub(r'{pattern}', '-', '{text}')"
        ));
    }
    for _ in 0..5 {
        let sums = (0..60).map(|_| {
            let (a, b) = (
                f64::from(rng.i32(-99_999..99_999)) / 1000.0,
                f64::from(rng.u8(1..)) / 10.0,
            );
            let (top, bottom) = (rng.i128(..) >> rng.u8(..100), rng.u64(1..));
            format!(
                "round({a:?}, 2), {a:?} // {b:?}, {b:?} ** {}, {top} / {bottom}",
                rng.i8(-30..30)
            )
        });
        cases.push(sums.collect::<Vec<_>>().join(", "));
    }
    let cases = Vec::from_iter(cases.iter().map(String::as_str));
    assert_same(&cases, is_same_but_for_ties).await;
}
