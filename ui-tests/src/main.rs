//! What the attributes refuse, in which words, and what they accept.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

// Two sets, since one passing case would make trybuild build the failing ones instead of checking them.

#[test]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("fail/*.rs");
}

#[test]
fn reasonable_code_compiles_without_warnings() {
    trybuild::TestCases::new().pass("pass/*.rs");
}
