use tooldef::{Tool, Toolset, TypedCall};

fn add(_: impl Tool) {}
fn add_all(_: impl Toolset) {}
fn send(_: impl TypedCall<()>) {}

// Generic, since for a concrete type rustc also lists every implementor, and that list grows.
fn misuse<Function, Library, Query>(function: Function, library: Library, query: Query) {
    add(function);
    add_all(library);
    send(query);
}

fn main() {}
