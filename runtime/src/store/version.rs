//! The version number that every stored format carries.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A field that is written as `LATEST`, and is read from any of `1..=LATEST`.
///
/// A later version fails to deserialise, so that no release guesses at its successor's data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version<const LATEST: u32 = 1>;

impl<const LATEST: u32> Serialize for Version<LATEST> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(LATEST)
    }
}

impl<'de, const LATEST: u32> Deserialize<'de> for Version<LATEST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let found = u32::deserialize(deserializer)?;
        if (1..=LATEST).contains(&found) {
            return Ok(Self);
        }
        let range = if LATEST == 1 { "" } else { "1 to " };
        Err(D::Error::custom(format_args!(
            "this was saved in format version {found}, and this release of tooldef reads {range}{LATEST}"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn earlier_versions_are_read_and_the_latest_is_written() {
        let read = |text| serde_json::from_str::<Version<2>>(text);
        for text in ["1", "2"] {
            assert_eq!(serde_json::to_string(&read(text).unwrap()).unwrap(), "2");
        }
        for text in ["0", "3"] {
            let error = read(text).unwrap_err().to_string();
            let cause = format!("version {text}, and this release of tooldef reads 1 to 2");
            assert!(error.contains(&cause), "{error}");
        }
    }
}
