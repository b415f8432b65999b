#![deny(warnings)]
#![forbid(unsafe_code)]
#![deny(missing_docs, missing_debug_implementations, unreachable_pub, unused_qualifications, unused_results)]

//! Attributes that are not ours stay where they were.

use tooldef::{Tool, tool};

/// Old, but still offered.
#[deprecated = "use something else"]
#[tool]
#[inline]
#[must_use]
#[doc(alias = "ancient")]
pub const fn old(#[expect(unused_variables)] ignored: u8) -> u8 {
    1
}

#[tool(description = "Described by a key alone.")]
#[doc(hidden)]
pub async fn undocumented() {}

fn main() {
    assert_eq!(OldTool.spec().description(), "Old, but still offered.");
    assert_eq!(UndocumentedTool.spec().description(), "Described by a key alone.");
}
