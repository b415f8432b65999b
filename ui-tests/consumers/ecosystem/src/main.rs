//! Uses other crates' types and attributes in tools, and prints their schemas.

#![deny(warnings)]

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::{ToolManager, tool, toolset};

/// Book a room.
#[tracing::instrument(skip(link))]
#[tool]
async fn book(
    /// Which room.
    room: uuid::Uuid,
    link: &url::Url,
    day: chrono::NaiveDate,
    #[arg(default = jiff::Timestamp::UNIX_EPOCH)] at: jiff::Timestamp,
) -> String {
    format!("{room} {link} {day} {at}")
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-note" = {"z": 1, "a": 2}), example = json!({"width": 1, "height": 2}))]
struct Size {
    width: Option<u8>,
    height: Option<u8>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Furniture {
    Table { seats: Option<u8>, legs: u8, colour: Option<String> },
    Rug(Size),
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Placed {
    y: Option<u8>,
    x: Option<u8>,
    #[serde(flatten)]
    furniture: Furniture,
}

struct Room;

#[toolset]
impl Room {
    /// Furnish the room.
    #[tool]
    #[tracing::instrument(skip(self), ret)]
    async fn furnish(
        &self,
        #[arg(flatten)] placed: Placed,
        #[arg(default)] size: Size,
        #[arg(default = const { Value::Null })] extra: Value,
    ) -> Placed {
        placed
    }
}

/// Sweep the floor.
#[tool]
#[tracing::instrument]
fn sweep(/** How well. */ passes: u8) {}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let tools = ToolManager::builder().discover().toolset(Room).build().unwrap();
    let room = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    let mut arguments = json!({"room": room, "link": "https://example.com", "day": "2024-02-29"});
    let booked = tools.call("book", &arguments.to_string()).await;
    assert_eq!(booked.text(), format!("{room} https://example.com/ 2024-02-29 1970-01-01T00:00:00Z"));

    arguments["day"] = "2023-02-29".into();
    let refused = tools.call("book", &arguments.to_string()).await;
    assert!(refused.is_error() && refused.text().contains("day"), "{}", refused.text());

    let placed = tools.call("furnish", r#"{"kind":"Table","legs":3}"#).await;
    assert!(!placed.is_error(), "{}", placed.text());
    assert!(!tools.call("sweep", r#"{"passes":1}"#).await.is_error());

    for spec in tools.list() {
        println!("{} {:?}", spec.input_schema(), spec.output_schema());
    }
}
