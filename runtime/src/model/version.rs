use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The format version of a stored history or run. Written as 1, and read only from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(1)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let found = u32::deserialize(deserializer)?;
        let unknown = || {
            D::Error::custom(format!(
                "this was saved in format version {found}, and this release of tooldef reads 1"
            ))
        };
        (found == 1).then_some(Self).ok_or_else(unknown)
    }
}
