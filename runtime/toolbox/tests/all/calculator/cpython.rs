//! The calculator against CPython, on generated expressions. This needs `python3`.

use std::io::{Seek, Write};
use std::process::Command;

use fastrand::Rng;
use serde_json::json;
use tooldef::ErrorKind;

const CASES: usize = 20_000;

fn pick<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(choices.split(' ').collect::<Vec<_>>()).unwrap()
}

fn number(rng: &mut Rng) -> String {
    match rng.u8(..12) {
        0..4 => rng.u8(..12).to_string(),
        4 => rng.u32(..100_000).to_string(),
        5 => (rng.u128(..) >> rng.u8(..100)).to_string(),
        6 | 7 => format!(
            "{}.{}",
            rng.u16(..300),
            pick(rng, "0 5 25 125 1 675 005 3333")
        ),
        8 => format!("{}e{}", rng.f64(), rng.i16(-330..310)),
        9 => format!("({}**{})", rng.u8(2..11), rng.u16(..1100)),
        _ => pick(rng, "pi e 0.0 .5 2. 1_0 0x1F 0b11 0o7 00 1E2 1e+2").to_owned(),
    }
}

/// Operands get no parentheses of their own, so that precedence decides.
fn expression(rng: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        return number(rng);
    }
    let inner = |rng: &mut Rng| {
        let depth = rng.u8(..depth);
        expression(rng, depth)
    };
    let a = inner(rng);
    match rng.u8(..12) {
        0..6 => format!("{a} {} {}", pick(rng, "+ - * / / // % **"), inner(rng)),
        6 => format!("{}{a}", pick(rng, "- - +")),
        7 => format!("({a})"),
        8 | 9 => format!(
            "{}({a})",
            pick(rng, "sqrt log exp sin cos tan abs round floor ceil")
        ),
        10 => format!("round({a}, {})", rng.i8(-4..18)),
        _ => format!("{}({a}, {})", pick(rng, "max min log"), inner(rng)),
    }
}

#[tokio::test]
async fn generated_expressions_agree_to_the_last_digit() {
    let mut rng = Rng::with_seed(1);
    let mut generate = |case: usize| {
        let mut text = expression(&mut rng, 1 + (case % 5) as u8);
        // Some lose a character, to compare what is refused as syntax.
        if case.is_multiple_of(10) {
            text.remove(rng.usize(..text.len()));
        }
        text
    };
    let expressions: Vec<_> = (0..CASES).map(&mut generate).collect();
    let mut input = tempfile::tempfile().unwrap();
    writeln!(input, "{}", expressions.join("\n")).unwrap();
    input.rewind().unwrap();
    let oracle = Command::new("python3")
        .args(["-W", "ignore", "-c", include_str!("oracle.py")])
        .stdin(input)
        .output()
        .expect("this test needs python3");
    assert!(
        oracle.status.success(),
        "{}",
        String::from_utf8_lossy(&oracle.stderr)
    );
    let answers = String::from_utf8(oracle.stdout).unwrap();
    assert_eq!(answers.lines().count(), CASES);

    let tools = super::user().0;
    let mut differences = Vec::new();
    for (expression, theirs) in expressions.iter().zip(answers.lines()) {
        let result = tools
            .call(
                "calculator",
                &json!({ "expression": expression }).to_string(),
            )
            .await;
        let refused = result.error_kind() == Some(ErrorKind::Failed);
        let ours = if refused { "refused" } else { result.text() };
        if ours != theirs {
            differences.push(format!(
                "{expression}: {ours:.60}, but CPython has {theirs:.60}"
            ));
        }
    }
    let values = answers
        .lines()
        .filter(|answer| *answer != "refused")
        .count();
    println!("{values} of {CASES} expressions have a value");
    assert!(values > CASES / 2);
    assert!(
        differences.is_empty(),
        "{} differ: {:#?}",
        differences.len(),
        &differences[..differences.len().min(20)]
    );
}
