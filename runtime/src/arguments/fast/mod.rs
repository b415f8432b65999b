//! The fast path, which accepts most valid text in one pass and leaves the rest undecided.

mod plan;
mod scan;

pub(super) use plan::{Plan, plans};
pub(super) use scan::Scanner;
