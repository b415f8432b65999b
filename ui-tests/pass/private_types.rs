#![deny(warnings)]

pub mod tools {
    use tooldef::tool;

    #[derive(tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
    #[serde(crate = "tooldef::serde")]
    #[schemars(crate = "tooldef::schemars")]
    enum Order {
        Newest,
    }

    #[derive(tooldef::serde::Serialize)]
    #[serde(crate = "tooldef::serde")]
    struct Page;

    /// List, with types that are private and have no other traits.
    #[tool]
    #[allow(private_interfaces)]
    pub async fn list(#[arg(default = Order::Newest)] _order: Order) -> Page {
        Page
    }
}

fn main() {
    use tooldef::Tool;
    let spec = tools::ListTool.spec();
    assert_eq!(spec.input_schema().to_value()["properties"]["_order"]["default"], "Newest");
    assert!(spec.output_schema().is_none());
}
