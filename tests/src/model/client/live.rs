//! Against a real model, which CI does not have.

use tooldef::Format;
use tooldef::agent::{Agent, Loops, RunEvent};
use tooldef::model::Client;

use super::{QUESTION, weather};

#[tokio::test]
#[ignore = "needs a llama.cpp server at TOOLDEF_LIVE_URL, such as http://127.0.0.1:8080/v1"]
async fn a_real_model_calls_a_tool_and_answers_from_its_result() {
    let url = std::env::var("TOOLDEF_LIVE_URL").expect("TOOLDEF_LIVE_URL is set");
    for format in [Format::OPENAI, Format::OPENAI_RESPONSES, Format::ANTHROPIC] {
        let model = Client::builder(format, "local")
            .base_url(&url)
            .api_key("")
            .max_tokens(128)
            .build()
            .unwrap();
        let agent = Agent::builder(model)
            .tool(weather())
            .loops(Loops::UntilDone(3))
            .build()
            .unwrap();
        let (mut events, mut deltas) = (agent.run(QUESTION).watch(), 0);
        let run = loop {
            match events.next().await.unwrap() {
                RunEvent::Delta(_) => deltas += 1,
                RunEvent::End(run) => break run.unwrap(),
                _ => {}
            }
        };
        let (step, usage) = (&run.steps()[0], run.usage());
        println!(
            "{format}: {} → {} → {} ({deltas} deltas, {usage:?})",
            step.calls()[0].arguments(),
            step.results()[0].text(),
            run.text()
        );
        assert!(run.answer().unwrap().contains("18") && deltas > 3 && usage.output_tokens() > 0);
    }
}
