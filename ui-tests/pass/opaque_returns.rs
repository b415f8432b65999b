#![deny(warnings)]

use std::fmt::Display;
use std::pin::Pin;

use tooldef::serde::Serialize;
use tooldef::serde_json::Value;
use tooldef::{TypedCall, tool};

/// Hide the type.
#[tool]
async fn opaque() -> impl Serialize {
    1
}

/// Hide both types.
#[tool]
async fn both() -> Result<impl Serialize, impl Display> {
    Ok::<_, u8>(1)
}

/// Return a future.
#[tool]
fn future(n: u8) -> impl Future<Output = u8> {
    std::future::ready(n)
}

/// Return a boxed future.
#[tool]
fn boxed(text: &str) -> Pin<Box<dyn Future<Output = usize> + Send + '_>> {
    Box::pin(async { text.len() })
}

fn gives<O, A: TypedCall<O>>() {}

fn main() {
    gives::<Value, OpaqueArgs>();
    gives::<Value, BothArgs>();
    gives::<u8, FutureArgs>();
    gives::<usize, BoxedArgs>();
}
