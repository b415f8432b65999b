//! Offering a few tools at first, and the rest when the model looks for them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::manager::messages;
use crate::manager::state::{Session, ToolManager};
use crate::manager::view::Deferral;
use crate::panics::lock;
use crate::sort::sort_by_key;
use crate::tool::{ErrorKind, ToolError, ToolSpec, portable_name};

pub(in crate::manager) const SEARCH_TOOLS: &str = "search_tools";
pub(in crate::manager) const CALL_TOOL: &str = "call_tool";

/// With the pinned tools, this stays within the 128 that OpenAI takes.
const MAX_LOADED: usize = 100;

/// Whether this built-in tool has a use here.
pub(super) fn needs_builtin(manager: &ToolManager, name: &str) -> bool {
    match name {
        SEARCH_TOOLS => matches!(manager.deferral, Some(Deferral::Load | Deferral::Proxy)),
        CALL_TOOL => manager.deferral == Some(Deferral::Proxy),
        _ => true,
    }
}

/// Offers these tools from now on, and unloads the oldest if there are too many.
pub(in crate::manager) fn load(session: &Session, found: &mut dyn Iterator<Item = Arc<ToolSpec>>) {
    let specs: Vec<_> = found
        .filter(|spec| !spec.is_pinned())
        .take(MAX_LOADED)
        .collect();
    let mut loaded = lock(&session.told.loaded);
    for spec in &specs {
        if !loaded.iter().any(|name| name == spec.name()) {
            loaded.push(spec.name().to_owned());
        }
    }
    let mut excess = loaded.len().saturating_sub(MAX_LOADED);
    loaded.retain(|name| {
        let unload = excess > 0 && !specs.iter().any(|spec| spec.name() == name);
        excess -= usize::from(unload);
        !unload
    });
}

/// What is offered now, of all that this conversation can see.
pub(super) fn defer(session: &Session, mut specs: Vec<Arc<ToolSpec>>) -> Vec<Arc<ToolSpec>> {
    match session.manager.deferral {
        None => {}
        Some(Deferral::Proxy) => specs.retain(|spec| spec.is_pinned()),
        Some(Deferral::Native) => {
            for spec in specs.iter_mut().filter(|spec| !spec.is_pinned()) {
                *spec = marked_deferred(spec);
            }
        }
        Some(Deferral::Load) => {
            // Newcomers go last, so that the start of the list stays as it was cached.
            let loaded = lock(&session.told.loaded);
            let positions: HashMap<&str, usize> =
                loaded.iter().map(String::as_str).zip(0..).collect();
            specs.retain(|spec| spec.is_pinned() || positions.contains_key(spec.name()));
            sort_by_key(&mut specs, &|spec| positions.get(spec.name()).copied());
        }
    }
    specs
}

/// Made once for each spec, so that its definitions are rendered once too.
fn marked_deferred(spec: &ToolSpec) -> Arc<ToolSpec> {
    #[derive(Default)]
    struct Twin(OnceLock<Arc<ToolSpec>>);

    let mark = || Arc::new(spec.clone().edit(|spec| spec.description.deferred = true));
    spec.memo::<Twin>().0.get_or_init(mark).clone()
}

/// Refuses a model's call of a tool that it has not loaded. Tools may call any tool.
pub(in crate::manager) fn check_loaded(
    session: &Session,
    spec: &ToolSpec,
) -> Result<(), ToolError> {
    if session.manager.deferral != Some(Deferral::Load)
        || spec.is_pinned()
        || session.is_called_by_tool()
        || lock(&session.told.loaded)
            .iter()
            .any(|name| name == spec.name())
    {
        return Ok(());
    }
    let name = portable_name(spec.name());
    Err(messages::not_run(
        ErrorKind::UnknownTool,
        format_args!(
            "`{name}` is not loaded. First call `{SEARCH_TOOLS}` with the query \"select:{name}\"."
        ),
    ))
}
