//! Amazon's binary event stream: two lengths and a checksum, headers, a payload, another checksum.
//!
//! The checksums are not verified, since TLS has done that job.

use super::frame::{Frame, MAX_EVENT};
use crate::format::FormatError;
use crate::format::fields::Fields;
use crate::json::Json;

const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;

/// Moves every whole frame out of `buffer`.
pub(super) fn drain(buffer: &mut Vec<u8>, frames: &mut Vec<Frame>) -> Result<(), FormatError> {
    let damaged = || FormatError::malformed("a binary frame of the stream is damaged");
    let mut rest = buffer.as_slice();
    while let Some(prelude) = rest.get(..PRELUDE) {
        let (total, headers) = (length(&prelude[..4]), length(&prelude[4..8]));
        if total > MAX_EVENT || total < headers.saturating_add(PRELUDE + CHECKSUM) {
            return Err(damaged());
        }
        let Some((frame, after)) = rest.split_at_checked(total) else {
            break;
        };
        let (headers, payload) = frame[PRELUDE..total - CHECKSUM].split_at(headers);
        let headers = text_headers(headers).ok_or_else(damaged)?;
        let header = |name| {
            headers
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| *value)
        };
        let payload = str::from_utf8(payload)
            .ok()
            .and_then(|payload| Json::parse(payload).ok());
        if let Some(kind) = header(":exception-type").or(header(":error-code")) {
            let said = payload
                .as_ref()
                .and_then(|payload| payload.text("message"))
                .or(header(":error-message"));
            return Err(FormatError::coded(
                said.unwrap_or("the stream failed"),
                kind,
            ));
        }
        let event = header(":event-type").zip(payload).ok_or_else(damaged)?;
        frames.push(Frame::Event(Json::object([event])));
        rest = after;
    }
    let used = buffer.len() - rest.len();
    buffer.drain(..used);
    Ok(())
}

fn length(big_endian: &[u8]) -> usize {
    big_endian
        .iter()
        .fold(0, |length, byte| length << 8 | usize::from(*byte))
}

/// The headers whose values are strings.
fn text_headers(mut bytes: &[u8]) -> Option<Vec<(&str, &str)>> {
    const STRING: u8 = 7;
    let mut headers = Vec::new();
    while let Some(name_length) = bytes.split_off(..1) {
        let name = bytes.split_off(..length(name_length))?;
        let kind = *bytes.split_off_first()?;
        let size = match kind {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            6 | STRING => length(bytes.split_off(..2)?),
            9 => 16,
            _ => return None,
        };
        let value = bytes.split_off(..size)?;
        if kind == STRING {
            headers.push((str::from_utf8(name).ok()?, str::from_utf8(value).ok()?));
        }
    }
    Some(headers)
}
