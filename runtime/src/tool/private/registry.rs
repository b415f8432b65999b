//! From definitions to tools: by name, by discovery, or as the methods of an instance.

use std::sync::Arc;

use super::definition::Definition;
use super::output::Outcome;
use crate::tool::any::Run;
use crate::tool::{AnyTool, Arguments, Context, Tool, ToolFuture, ToolSpec, Toolset};

/// The unit struct that stands beside a `#[tool]` function.
pub trait Defined: Send + Sync + 'static {
    const DEFINITION: &'static Definition<()>;
}

#[diagnostic::do_not_recommend]
impl<T: Defined> Tool for T {
    fn spec(&self) -> ToolSpec {
        T::DEFINITION.spec(&())
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Outcome {
        T::DEFINITION.run.start(&(), arguments, ctx).await
    }

    fn into_any(self) -> AnyTool {
        function(T::DEFINITION)
    }
}

/// A type with a `#[toolset]` block that is no `part`.
pub trait Methods: Sized + Send + Sync + 'static {
    const DEFINITIONS: &'static [Definition<Arc<Self>>];
    const PARTS: &'static [Part<Self>] = &[];
}

/// The method that `#[toolset(part = ..)]` adds.
type Part<T> = fn(Arc<T>) -> Vec<AnyTool>;

/// The tools of an instance that the rest of the program keeps a handle to.
#[diagnostic::do_not_recommend]
impl<T: Methods> Toolset for Arc<T> {
    fn into_tools(self) -> Vec<AnyTool> {
        let mut tools = methods(T::DEFINITIONS, &self);
        for part in T::PARTS {
            tools.append(&mut part(self.clone()));
        }
        tools
    }
}

/// The tools of one block.
pub fn methods<T: Send + Sync>(
    definitions: &'static [Definition<Arc<T>>],
    instance: &Arc<T>,
) -> Vec<AnyTool> {
    let tool = |definition| bind(definition, instance.clone());
    definitions.iter().map(tool).collect()
}

pub struct Registration(pub &'static Definition<()>);

inventory::collect!(Registration);

/// Every registered tool that is linked into the program, in no order, each with its spec's `origin` set.
pub(crate) fn discover() -> Vec<AnyTool> {
    inventory::iter::<Registration>()
        .map(|entry| function(entry.0))
        .collect()
}

fn function(definition: &'static Definition<()>) -> AnyTool {
    bind(definition, ())
}

fn bind<R: Clone + Send + Sync>(definition: &'static Definition<R>, receiver: R) -> AnyTool {
    let spec = definition.spec(&receiver);
    let bound = Arc::new(Bound {
        definition,
        receiver,
    });
    AnyTool::from_object(spec, bound, definition.uses_context())
}

struct Bound<R: 'static> {
    definition: &'static Definition<R>,
    receiver: R,
}

impl<R: Clone + Send + Sync> Run for Bound<R> {
    fn run<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a Context) -> ToolFuture<'a> {
        self.definition.run.start(&self.receiver, arguments, ctx)
    }
}
