#![deny(warnings)]

use tooldef::{Tool, TypedCall, tool};

type Maybe<T> = Option<T>;
type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Count.
#[tool]
async fn count(#[arg(max = 9)] from: Maybe<u8>) -> Fallible<u8> {
    Ok(from.ok_or("nothing to count")?)
}

fn gives<O, A: TypedCall<O>>() {}

fn main() {
    gives::<u8, CountArgs>();
    let spec = CountTool.spec();
    assert!(spec.input_schema().to_value().get("required").is_none());
    assert_eq!(spec.output_schema().unwrap().to_value()["type"], "integer");
}
