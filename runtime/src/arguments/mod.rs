//! Text and a schema in; valid arguments, or every fault, out.
//!
//! Valid text takes the fast path (`plan`, `scan`). Anything else is parsed into a tree (`parse`),
//! judged (`judge`), mended where it has one reading (`mend`), and otherwise explained (`explain`).

mod alias;
mod checker;
mod coerce;
mod decode;
mod envelope;
mod exact;
mod explain;
mod judge;
mod keys;
mod lex;
mod mend;
mod parse;
mod path;
mod plan;
mod refusal;
mod repair;
mod scan;
mod spelling;
#[cfg(test)]
mod tests;
mod valid;
mod value;
mod wording;

pub(crate) use checker::{Checker, Decode, Options, Parameter, with_syntax_repaired};
pub(crate) use exact::decode_exactly;
pub use refusal::Fault;
pub(crate) use refusal::Refusal;
pub use repair::{Repair, RepairKind};
pub(crate) use spelling::closest;
pub(crate) use valid::Valid;
