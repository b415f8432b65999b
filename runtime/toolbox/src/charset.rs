//! Bytes to text, for documents that may not declare their encoding.

use std::io;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// How much the detector sees past the first byte that is not ASCII. It is slow, and sure long before.
const SAMPLE_BYTES: usize = 64 << 10;

const AMBIGUOUS: &str = "it is not text, or its encoding must be named: it has a NUL byte and no byte order mark. For UTF-16, set `encoding` to \"utf-16le\"";

pub(crate) struct Decoded {
    /// Without the byte order mark, and with the line ends as they were.
    pub(crate) text: String,
    pub(crate) encoding: &'static Encoding,
    /// Whether U+FFFD stands for bytes that the encoding does not have.
    pub(crate) is_damaged: bool,
}

/// Reads `bytes` as their byte order mark says, or else as `declared`, or else as `chardetng` says.
pub(crate) fn decode(bytes: &[u8], declared: Option<&'static Encoding>) -> io::Result<Decoded> {
    // UTF-32's mark begins with UTF-16's.
    if bytes.starts_with(b"\xFF\xFE\0\0") {
        return Err(io::Error::other("it is UTF-32; save it as UTF-8"));
    }
    if declared.is_none() && Encoding::for_bom(bytes).is_none() && bytes.contains(&0) {
        return Err(io::Error::other(AMBIGUOUS));
    }
    let (text, encoding, is_damaged) = declared.unwrap_or_else(|| detect(bytes)).decode(bytes);
    Ok(Decoded {
        text: text.into_owned(),
        encoding,
        is_damaged,
    })
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    let end = (Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES).min(bytes.len());
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}

/// The `encoding` setting of a folder.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FolderEncoding(Option<&'static Encoding>);

impl FolderEncoding {
    pub(crate) fn parse(label: &str) -> io::Result<Self> {
        match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(encoding) => Ok(Self(Some(encoding))),
            None => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                format!(
                    "{label:.60?} is not an encoding, as utf-8, utf-16le, windows-1252 and shift_jis are"
                ),
            )),
        }
    }

    /// What it declares for one file. UTF-16 is for those with a NUL, as it would garble the rest.
    pub(crate) fn of(self, bytes: &[u8]) -> Option<&'static Encoding> {
        self.0
            .filter(|encoding| encoding.is_ascii_compatible() || bytes.contains(&0))
    }
}
