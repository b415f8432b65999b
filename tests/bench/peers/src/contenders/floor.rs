//! The floor: a `match` and serde, with no checks.

use crate::workload::{Orders, Terms, User, add_for};

/// A `match` and serde, with no checks.
pub struct Floor;

impl super::Library for Floor {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        let text = match tool {
            "add" => {
                let Terms { a, b } = serde_json::from_str(arguments).unwrap();
                serde_json::to_string(&(a + b))
            }
            "add_mine" => {
                let Terms { a, b } = serde_json::from_str(arguments).unwrap();
                serde_json::to_string(&add_for(&User(1), a, b).await)
            }
            _ => serde_json::to_string(&serde_json::from_str::<Orders>(arguments).unwrap().orders),
        };
        read(&text.unwrap());
    }
}
