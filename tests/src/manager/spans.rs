//! The tracing spans of a call.

use std::fmt::Debug;

use tooldef::{ToolCall, ToolManager};
use tracing::field::Field;
use tracing::instrument::WithSubscriber;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Metadata, Subscriber};

use super::support::*;

/// Logs every field of every span.
struct Fields(Log);

impl Fields {
    fn visitor(&self) -> impl FnMut(&Field, &dyn Debug) {
        |field, value| self.0.push(format!("{field}={value:?}"))
    }
}

impl Subscriber for Fields {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut self.visitor());
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        values.record(&mut self.visitor());
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

async fn fields(tools: ToolManager, sum: u32) -> Vec<String> {
    // With a lone subscriber, tracing lets whichever thread first meets a span decide for all that it is off.
    let _second = Dispatch::new(Fields(Log::default()));
    let log = Log::default();
    let call = ToolCall::new("refund", amount(sum)).with_id("c1");
    _ = tools
        .call_batch([call])
        .with_subscriber(Fields(log.clone()))
        .await;
    log.take()
}

#[tokio::test]
async fn spans_follow_the_gen_ai_conventions_and_leave_content_out() {
    let common = [
        r#"otel.name="execute_tool refund""#,
        r#"gen_ai.operation.name="execute_tool""#,
        r#"gen_ai.tool.name="refund""#,
        r#"gen_ai.tool.type="function""#,
        r#"gen_ai.tool.call.id="c1""#,
    ];
    assert_eq!(fields(shop().0.build().unwrap(), 1).await, common);
    assert_eq!(
        fields(shop().0.build().unwrap(), 5000).await[common.len()..],
        [
            r#"error.type="invalid_arguments""#,
            r#"otel.status_code="ERROR""#
        ]
    );
    assert_eq!(
        fields(shop().0.trace_content(true).build().unwrap(), 1).await[common.len()..],
        [
            r#"gen_ai.tool.call.arguments="{\"amount\":1}""#,
            r#"gen_ai.tool.call.result="Refunded 1 EUR.""#
        ]
    );
}
