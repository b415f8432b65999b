//! A stream that a function returns: each item is a partial output, and the last is the result.

use std::pin::Pin;

use futures_util::{Stream, StreamExt};

use super::output::Outcome;
use crate::tool::{Context, ToolError, ToolOutput};

pub struct Items<S> {
    stream: Pin<Box<S>>,
    last: Option<ToolOutput>,
}

impl<S: Stream> Items<S> {
    pub fn new(stream: S) -> Self {
        Self {
            stream: Box::pin(stream),
            last: None,
        }
    }

    pub async fn next(&mut self) -> Option<S::Item> {
        // A stream that is always ready must still time out, and leave the thread to other tasks.
        tokio::task::coop::consume_budget().await;
        self.stream.next().await
    }

    pub fn show(&mut self, output: ToolOutput, ctx: &Context) {
        if let Some(runtime) = ctx.runtime() {
            runtime.partial(&output);
        }
        self.last = Some(output);
    }

    pub fn into_last(self) -> Outcome {
        self.last
            .ok_or_else(|| ToolError::new("The tool ended without giving any output."))
    }
}
