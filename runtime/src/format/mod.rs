//! Each provider's way of writing tool definitions, calls, streams and results.
//!
//! [`Conversation::respond`](crate::Conversation::respond) does a whole round. Its steps also
//! stand alone:
//!
//! | Step | From | To |
//! |---|---|---|
//! | [`Format::parse`] | a response, or an assistant message | a [`Turn`] |
//! | [`Format::assembler`] | a stream | [`Delta`]s, then the same `Turn` |
//! | [`Conversation::answer`](crate::Conversation::answer) | a `Turn` | a [`Reply`], by running its calls |
//! | [`Turn::reply`] | a `Turn` and results from elsewhere | a `Reply` |
//! | [`Format::render`] | results alone | a `Reply` with only their messages |

mod adapt;
mod api;
mod custom;
mod definitions;
mod error;
mod handle;
mod profile;
mod reply;
mod report;
mod restore;
mod stream;
mod text;
mod turn;

#[cfg(feature = "model")]
pub(crate) use api::Family;
#[cfg(feature = "agent")]
pub(crate) use api::STREAM_ENDED;
pub(crate) use api::UNNAMED;
#[cfg(feature = "cli")]
pub(crate) use api::refuse_stream;
pub use custom::CustomFormat;
pub use definitions::{Definition, Definitions};
pub use error::{FormatError, FormatErrorKind};
pub use handle::{Format, ToolChoice};
pub use reply::Reply;
pub use report::{Change, ChangeKind, Report};
pub use stream::{Assembler, Delta};
pub use turn::{Turn, Usage};
