#![deny(warnings)]

use tooldef::{Tool, Toolset, tool, toolset};

macro_rules! getter {
    ($(#[$docs:meta])* $vis:vis $name:ident($parameter:ident: $ty:ty = $default:expr), $timeout:literal, $body:block) => {
        $(#[$docs])*
        #[doc = concat!("Called `", stringify!($name), "`.")]
        #[tool(timeout = $timeout)]
        $vis async fn $name(#[arg(default = $default)] $parameter: $ty, fixed: bool) -> bool {
            let _ = $parameter;
            fixed && $body
        }
    };
}

getter!(/** Look. */ pub look(word: &str = "any"), "1s", { true });
getter!(count(limit: Option<u8> = 3), "none", { false });

macro_rules! store {
    ($ty:ident, $method:ident, $body:block) => {
        struct $ty;

        #[toolset]
        impl $ty {
            /// Fetch.
            #[tool]
            async fn $method(&self) -> u8 $body
        }
    };
}

store!(Shelf, fetch, { 1 });

fn main() {
    assert_eq!(LookTool.spec().description(), "Look.\nCalled `look`.");
    assert_eq!(CountTool.spec().input_schema().to_value()["properties"]["limit"]["default"], 3);
    assert_eq!(Shelf.into_tools()[0].spec().name(), "fetch");
}
