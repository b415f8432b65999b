//! The time of one call in each library. With a contender, a tool and a count as arguments, it only
//! makes those calls, for a profiler.

use std::time::Instant;

use tooldef_bench::{contenders, median, runtime, workload};

const ROUNDS: usize = 1001;

fn main() {
    let (runtime, cases) = (runtime(), workload::cases());
    let mut contenders = contenders::all(&runtime, &cases);
    if let [name, tool, calls] = &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        let contender = contenders
            .iter_mut()
            .find(|contender| contender.name == name);
        let case = cases.iter().find(|case| case.tool == tool);
        return contender
            .expect("no such contender")
            .run(case.expect("no such tool"), calls.parse().unwrap());
    }

    for case in &cases {
        println!("{} ({} bytes)", case.title, case.arguments.len());
        let mut round = || -> Vec<f64> {
            let time = |contender: &mut contenders::Contender<'_>| {
                let start = Instant::now();
                contender.run(case, case.calls_per_round);
                start.elapsed().as_secs_f64() * 1e9 / f64::from(case.calls_per_round)
            };
            contenders.iter_mut().map(time).collect()
        };
        let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
        for (place, contender) in contenders.iter().enumerate() {
            let nanos = median(rounds.iter().map(|round| round[place]).collect());
            let ratio = median(rounds.iter().map(|round| round[place] / round[0]).collect());
            println!("  {:10}{nanos:>10.0} ns{ratio:>8.2}x", contender.name);
        }
    }
}
