//! Allocations and peak heap for one call, against the size of its arguments, as counted by glibc.

use std::collections::BTreeMap;
use std::env;
use std::error::Error;
use std::process::Command;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::runtime::Builder;
use tooldef::{ToolManager, tool};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Item {
    sku: String,
    quantity: u32,
    unit_price: f64,
}

/// Order.
#[tool(register = false)]
async fn order(
    #[arg(default)] items: Vec<Item>,
    #[arg(default)] stock: BTreeMap<String, u32>,
    #[arg(default)] note: String,
) -> String {
    (items.len() + stock.len() + note.len()).to_string()
}

#[derive(PartialEq)]
enum Outcome {
    Valid,
    Repaired,
    Refused,
}

/// `part` is repeated between `open` and `close`, with its number in place of `#`.
struct Case {
    name: &'static str,
    open: &'static str,
    part: &'static str,
    close: &'static str,
    outcome: Outcome,
}

const fn items(name: &'static str, part: &'static str, outcome: Outcome) -> Case {
    Case {
        name,
        open: r#"{"items":["#,
        part,
        close: "]}",
        outcome,
    }
}

const CASES: [Case; 6] = [
    items(
        "Valid items",
        r##"{"sku":"#","quantity":2,"unit_price":7.5}"##,
        Outcome::Valid,
    ),
    Case {
        name: "Valid map of many keys",
        open: r#"{"stock":{"#,
        part: r##""#":2"##,
        close: "}}",
        outcome: Outcome::Valid,
    },
    Case {
        name: "One string with raw line breaks",
        open: r#"{"note":""#,
        part: "This is line # of a rather long note\n",
        close: r#""}"#,
        outcome: Outcome::Repaired,
    },
    items(
        "Syntax repaired in every item",
        "{sku:'#',quantity:2,unit_price:7.5,}",
        Outcome::Repaired,
    ),
    items(
        "A key and a value repaired in every item",
        r##"{"sku":"#","quantity":"2","unitPrice":7.5}"##,
        Outcome::Repaired,
    ),
    items(
        "A fault in every item",
        r##"{"sku":"#","quantity":-2,"unit_price":7.5}"##,
        Outcome::Refused,
    ),
];

impl Case {
    fn text(&self, size: usize) -> String {
        let mut text = String::with_capacity(size + 100);
        text += self.open;
        for number in 0.. {
            text += &self.part.replace('#', &format!("{number:06}"));
            if text.len() >= size {
                break;
            }
            text.push(',');
        }
        text + self.close
    }
}

fn main() -> Result<()> {
    if let [case, size] = &env::args().skip(1).collect::<Vec<_>>()[..] {
        return call(&CASES[case.parse::<usize>()?], size.parse()?);
    }
    println!("| Arguments | 10 KB | 100 KB | 1 MB |\n|---|---|---|---|");
    for (index, case) in CASES.iter().enumerate() {
        let [allocations_at_rest, peak_at_rest] = usage(index, 0)?;
        print!("| {} |", case.name);
        for size in SIZES {
            let [allocations, peak] = usage(index, size)?;
            let allocations = (allocations - allocations_at_rest) * 1000.0 / size as f64;
            let peak = (peak - peak_at_rest) / size as f64;
            print!(" {allocations:.0} / {peak:.1} |");
        }
        println!();
    }
    Ok(())
}

/// Runs one case in a process of its own, and gives its calls to `malloc` and its peak heap.
fn usage(case: usize, size: usize) -> Result<[f64; 2]> {
    let output = Command::new(env::current_exe()?)
        .env("LD_PRELOAD", "libmemusage.so")
        .args([case.to_string(), size.to_string()])
        .output()?;
    let report = String::from_utf8_lossy(&output.stderr);
    // The report is coloured, so a figure is the first word that is all digits.
    let figure = |label| {
        let mut words = report.split_once(label)?.1.split([' ', ',']);
        words.find_map(|word| word.parse().ok())
    };
    match (figure("malloc|"), figure("heap peak:")) {
        (Some(allocations), Some(peak)) if output.status.success() => Ok([allocations, peak]),
        _ => Err(report.into()),
    }
}

fn call(case: &Case, size: usize) -> Result<()> {
    let runtime = Builder::new_current_thread().enable_time().build()?;
    let tools = ToolManager::builder().tool(OrderTool).build()?;
    let result = runtime.block_on(tools.call("order", &case.text(size)));
    let outcome = match (result.is_error(), result.repairs()) {
        (true, _) => Outcome::Refused,
        (false, []) => Outcome::Valid,
        (false, _) => Outcome::Repaired,
    };
    assert!(outcome == case.outcome, "{}: {}", case.name, result.text());
    Ok(())
}
