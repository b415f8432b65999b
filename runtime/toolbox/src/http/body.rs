//! A response's body, no larger than a limit either on the wire or unpacked.

use std::io::{self, Read};

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use reqwest::{Response, header};
use tooldef::ToolError;

use super::{broken, text_of};

pub(crate) async fn read(
    who: &str,
    mut response: Response,
    limit: u64,
) -> Result<Vec<u8>, ToolError> {
    let too_large = || {
        ToolError::new(format!(
            "The answer from {who} is larger than the limit of {limit} bytes."
        ))
    };
    if response.content_length().is_some_and(|size| size > limit) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|e| broken(who, e))? {
        if (body.len() + chunk.len()) as u64 > limit {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    let coding = text_of(response.headers(), header::CONTENT_ENCODING).to_ascii_lowercase();
    if body.is_empty() || matches!(&*coding, "" | "identity" | "none" | "utf-8") {
        return Ok(body);
    }
    match tokio::task::spawn_blocking(move || unpack(&coding, &body, limit)).await? {
        Ok(body) if body.len() as u64 > limit => Err(too_large()),
        Ok(body) => Ok(body),
        Err(cause) => Err(ToolError::new(format!(
            "The answer from {who} cannot be decompressed: {cause}."
        ))),
    }
}

/// Stops one byte past `limit`.
fn unpack(coding: &str, packed: &[u8], limit: u64) -> io::Result<Vec<u8>> {
    let decoder: Box<dyn Read> = match (coding, packed) {
        ("gzip" | "x-gzip", _) => Box::new(MultiGzDecoder::new(packed)),
        // The standard asks for zlib's wrapper, and some servers leave it out.
        ("deflate", [method, ..]) if method & 0x0F == 8 => Box::new(ZlibDecoder::new(packed)),
        ("deflate", _) => Box::new(DeflateDecoder::new(packed)),
        _ => return Err(io::Error::other("it is neither gzip nor deflate")),
    };
    let mut body = Vec::new();
    (decoder.take(limit.saturating_add(1))).read_to_end(&mut body)?;
    Ok(body)
}
