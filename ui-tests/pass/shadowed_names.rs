#![deny(warnings)]
#![no_implicit_prelude]
#![allow(dead_code, non_camel_case_types, non_upper_case_globals)]

struct Result;
struct Option;
struct String;
struct Vec;
struct Box;
struct Ok;
struct Send;
mod std {}
mod core {}
const arguments: () = ();
const context: () = ();

/// Named like a local of the expansion.
#[::tooldef::tool(timeout = "1s")]
async fn this(#[arg(default = "x", max_len = 3)] text: &str, numbers: &[u8]) -> usize {
    text.len() + numbers.len()
}

struct Library<T>(T);

#[::tooldef::toolset]
impl<T> Library<T> {
    /// Marked by a name that is not imported.
    #[tool]
    fn output(&self, #[state] total: &u8) -> u8 {
        *total
    }
}

fn main() {}
