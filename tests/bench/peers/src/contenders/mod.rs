//! Each library, driven from argument text to result text in its best ordinary way.

mod chat;
mod floor;
mod llm_tool;
pub mod ours;
#[cfg(feature = "rig")]
mod rig;
pub mod rmcp;

use std::hint::black_box;

use serde_json::Value;
use tokio::runtime::Runtime;

use crate::workload::{Case, TURN};

trait Library {
    /// Hands the result's text to `read`, so that nobody is charged for a copy of it.
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str));

    /// The messages that follow a response. No peer reads one outside its own agent, so theirs is done by hand.
    async fn turn(&mut self, response: &str) -> Vec<String> {
        let (message, calls) = chat::read(response);
        let mut messages = vec![message];
        for call in &calls {
            self.call(call.function.name, &call.function.arguments, |text| {
                messages.push(chat::result(call.id, text))
            })
            .await;
        }
        messages
    }
}

/// Makes a case's call so many times, and shows each result to the closure.
type Repeat<'a> = Box<dyn FnMut(&Case, u32, &mut dyn FnMut(&str)) + 'a>;

pub struct Contender<'a> {
    pub name: &'static str,
    repeat: Repeat<'a>,
}

impl<'a> Contender<'a> {
    fn new(name: &'static str, runtime: &'a Runtime, mut library: impl Library + 'a) -> Self {
        let repeat: Repeat<'a> = Box::new(move |case, calls, read| {
            runtime.block_on(async {
                for _ in 0..calls {
                    match black_box(case.tool) {
                        TURN => library
                            .turn(black_box(&case.arguments))
                            .await
                            .iter()
                            .for_each(|text| read(text)),
                        tool => {
                            library
                                .call(tool, black_box(&case.arguments), &mut *read)
                                .await
                        }
                    }
                }
            });
        });
        Self { name, repeat }
    }

    pub fn run(&mut self, case: &Case, calls: u32) {
        (self.repeat)(case, calls, &mut |text| _ = black_box(text));
    }

    fn answer(&mut self, case: &Case) -> Vec<Value> {
        let mut answer = Vec::new();
        (self.repeat)(case, 1, &mut |text| {
            answer.push(serde_json::from_str(text).expect(text))
        });
        answer
    }
}

/// The floor first. Panics unless all give the same answers.
pub fn all<'a>(runtime: &'a Runtime, cases: &[Case]) -> Vec<Contender<'a>> {
    let _context = runtime.enter();
    let mut all = vec![
        Contender::new("floor", runtime, floor::Floor),
        Contender::new("tooldef", runtime, ours::Ours::new()),
        Contender::new("llm-tool", runtime, llm_tool::LlmTool::new()),
        Contender::new("rmcp", runtime, rmcp::Rmcp::new()),
        #[cfg(feature = "rig")]
        Contender::new("rig", runtime, rig::Rig::new()),
    ];
    for case in cases {
        let expected = all[0].answer(case);
        for contender in &mut all {
            assert_eq!(
                contender.answer(case),
                expected,
                "{} disagrees",
                contender.name
            );
        }
    }
    all
}
