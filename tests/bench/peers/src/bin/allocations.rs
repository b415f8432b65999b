//! The allocations of one call in each library. Counting them takes time, so it has a program of its own.

use tooldef_bench::{contenders, runtime, workload};

const CALLS: u32 = 100;

fn main() {
    let (runtime, cases) = (runtime(), workload::cases());
    let mut contenders = contenders::all(&runtime, &cases);
    for case in &cases {
        println!("{}", case.title);
        for contender in &mut contenders {
            let count = allocation_counter::measure(|| contender.run(case, CALLS)).count_total;
            println!("  {:10}{:>8}", contender.name, count / u64::from(CALLS));
        }
    }
}
