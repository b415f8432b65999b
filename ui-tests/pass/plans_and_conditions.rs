#![deny(warnings)]
#![no_implicit_prelude]
#![allow(dead_code, non_camel_case_types)]

struct Result;
struct Ok;
struct Err;
mod std {}
mod core {}

/// Its body ignores what only the attributes use.
#[::tooldef::tool(confirm = "{value}?", confirm_if = value > 1, visible_if = *context)]
async fn refund(this: &str, #[value] context: &bool, #[plan(this.parse()?)] value: u8, #[ask("Why?")] why: &str) -> usize {
    why.len()
}

const LIMIT: u8 = 3;

struct Till<T>(T);

macro_rules! till {
    ($name:ident, $argument:ident, $plan:expr) => {
        #[::tooldef::toolset]
        impl<T: ::core::marker::Copy + ::core::convert::Into<u8>> Till<T> {
            /// Written by a macro.
            #[tool(confirm_if = T::into(self.0) > self::LIMIT)]
            fn $name(&self, $argument: u8, #[plan($plan * 2)] plan: u8) -> u8 {
                plan
            }
        }
    };
}

till!(take, cents, cents + 1);

fn main() {}
