//! The functions in the table: a tool's body, and the steps before it.

use super::output::Outcome;
use crate::tool::spec::Input;
use crate::tool::{Arguments, Context, Name, ToolError, ToolFuture, ToolSpec};

pub enum Run<R: 'static> {
    /// Pinned here and not by each tool, which would be one more function to compile for each.
    Async(
        for<'a> fn(
            &'a R,
            Arguments<'a>,
            &'a Context,
        ) -> Box<dyn Future<Output = Outcome> + Send + 'a>,
    ),
    /// Decodes the arguments, and gives the work for the blocking pool.
    Blocking(fn(Arguments<'_>) -> Result<Job<R>, ToolError>),
    /// A body with steps before it. It is no field of the table, which most tools would pay for.
    Staged(&'static [Step<R>], &'static Run<R>),
}

/// One thing that is settled before the body starts. Plans and questions come in their order.
pub enum Step<R: 'static> {
    VisibleIf(fn(&R, &Context) -> Result<bool, ToolError>),
    /// The parameter's name, and what gives its JSON.
    Plan(&'static str, Run<R>),
    /// The parameter's name, the question, and what adds it with the answer's type.
    Ask(
        &'static str,
        &'static str,
        fn(ToolSpec, &str, &str) -> ToolSpec,
    ),
    ConfirmIf(fn(&R, Arguments<'_>, &Context) -> Result<bool, ToolError>),
}

type Job<R> = Box<dyn FnOnce(&R, &Context) -> Outcome + Send>;

impl<R> Run<R> {
    /// Stands in beside a compile error, so that uses of the tool add no errors of their own.
    pub const BROKEN: Self = Self::Blocking(|_| Err(ToolError::new("The tool did not compile.")));
}

impl<R: Clone + Send + Sync> Step<R> {
    pub(super) fn add_to(&'static self, spec: ToolSpec, receiver: R) -> ToolSpec {
        match self {
            // An error here is a value that the conversation lacks, which hides the tool.
            Self::VisibleIf(holds) => {
                spec.with_visible_if(move |ctx| holds(&receiver, ctx).unwrap_or(false))
            }
            Self::Plan(name, run) => {
                spec.with_input(Input::plan(Name::Static(name), move |arguments, ctx| {
                    let receiver = receiver.clone();
                    Box::pin(async move { Ok(run.start(&receiver, arguments, ctx).await?.text) })
                }))
            }
            Self::Ask(name, question, add) => add(spec, name, question),
            Self::ConfirmIf(holds) => {
                spec.with_confirm_if(move |arguments, ctx| holds(&receiver, arguments, ctx))
            }
        }
    }
}

impl<R: Clone + Send + Sync> Run<R> {
    #[inline]
    pub(super) fn start<'a>(
        &self,
        receiver: &'a R,
        arguments: Arguments<'a>,
        ctx: &'a Context,
    ) -> ToolFuture<'a> {
        match *self {
            Run::Async(run) => Box::into_pin(run(receiver, arguments, ctx)),
            Run::Blocking(decode) => Box::pin(async move {
                let (job, receiver) = (decode(arguments)?, receiver.clone());
                ctx.blocking(move |ctx| job(&receiver, ctx)).await?
            }),
            Run::Staged(_, body) => body.start(receiver, arguments, ctx),
        }
    }
}
