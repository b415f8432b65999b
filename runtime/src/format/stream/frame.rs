//! One piece of a stream, in whichever framing it came.

use crate::format::api::collector::Ending;
use crate::json::Json;

/// The most that is held while waiting for the end of one event.
pub(super) const MAX_EVENT: usize = 64 << 20;

pub(super) enum Frame {
    Event(Json),
    End(Ending),
}
