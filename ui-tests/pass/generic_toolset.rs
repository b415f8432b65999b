#![deny(warnings)]

use std::sync::Arc;

use tooldef::schemars::JsonSchema;
use tooldef::serde::{Serialize, de::DeserializeOwned};
use tooldef::{Tool, Toolset, tool, toolset};

struct Slots<T, const N: usize>([T; N]);

#[toolset]
impl<T, const N: usize> Slots<T, N>
where
    T: Default + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static,
{
    const LAST: usize = N - 1;

    /// Read a slot.
    #[tool]
    async fn get(&self, #[arg(max = Self::LAST)] index: usize) -> &T {
        &self.0[index]
    }

    /// Whether any slot holds the value.
    #[tool]
    fn holds(self: Arc<Self>, #[arg(default)] value: T) -> bool {
        self.0.contains(&value)
    }

    /// Count the slots.
    #[tool]
    async fn len() -> usize {
        N
    }
}

fn main() {
    let tools = Slots([1_u8, 2, 3]).into_tools();
    assert_eq!(tools[0].spec().input_schema().to_value()["properties"]["index"]["maximum"], 2);
    assert_eq!(tools[1].spec().input_schema().to_value()["properties"]["value"]["default"], 0);
}
