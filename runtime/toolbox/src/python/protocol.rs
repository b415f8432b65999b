//! What the host and the child say to each other, a line of JSON at a time.
//!
//! The child greets, the host sends a [`Job`], and the child sends [`Report`]s until one ends the
//! script. The host gives a [`Reply`] to each call.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

/// Set in the child's environment.
pub(super) const CHILD_MARK: &str = "TOOLDEF_PYTHON_CHILD";
/// The child may be another build, so the number changes whenever a message does.
pub(super) const GREETING: &str = "tooldef-python 1";
/// The longest line that the host reads.
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;
/// How Rust's own report of a failed allocation begins.
pub(super) const OUT_OF_MEMORY: &str = "memory allocation";

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) code: String,
    pub(super) imports: bool,
    pub(super) max_memory_bytes: u64,
    pub(super) max_output_bytes: usize,
    pub(super) functions: Vec<Function>,
}

/// A tool as a script sees it.
#[derive(Serialize, Deserialize)]
pub(super) struct Function {
    pub(super) name: String,
    pub(super) tool: String,
    /// In the order of the signature.
    pub(super) parameters: Vec<Parameter>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Parameter {
    pub(super) name: String,
    /// What the tool's schema calls it.
    pub(super) key: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Printed(String),
    /// The place of a function in the job, and its arguments as JSON.
    Call(usize, String),
    /// The last expression's `repr`, or nothing for `None`.
    Finished(String),
    Raised(String),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Text(String),
    Json(String),
    Error(String),
}

pub(super) fn to_line(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// A JSON object's members in the order that they were written, which a `Value` does not keep.
pub(super) struct Members<T>(pub(super) Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for InOrder<T> {
            type Value = Members<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<T>, A::Error> {
                let members = std::iter::from_fn(|| map.next_entry().transpose());
                members.collect::<Result<_, _>>().map(Members)
            }
        }

        deserializer.deserialize_map(InOrder(PhantomData))
    }
}
