//! A typed value for the program, with a shorter text for the model.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::{Media, ToolOutput};

/// Two views of a `#[tool]`'s result: a value for the program, and a summary for the model.
///
/// Typed calls, scripts and MCP's structured content get the value, and the tool's output schema is
/// `T`'s. Other tools say the same with [`ToolOutput::with_summary`].
///
/// ```
/// use tooldef::{Media, Summarized, ToolManager, tool};
///
/// /// Export this year's sales.
/// #[tool]
/// async fn export_sales() -> Summarized<Vec<u32>> {
///     let sales = vec![120, 80, 310];
///     let summary = format!("Exported {} sales. The user has the file.", sales.len());
///     let file = Media::new("text/csv", *b"120\n80\n310\n").with_name("sales.csv");
///     Summarized::new(sales, summary).with_user_file(file)
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder().tool(ExportSalesTool).build()?;
/// let result = tools.call("export_sales", "{}").await;
/// assert_eq!(result.text(), "Exported 3 sales. The user has the file.");
/// assert_eq!(result.user_files()[0].name(), Some("sales.csv"));
/// assert_eq!(tools.call_typed(ExportSalesArgs {}).await?, [120, 80, 310]);
/// assert_eq!(export_sales().await.into_value(), [120, 80, 310]);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Summarized<T> {
    pub(super) value: T,
    /// Everything but the value.
    pub(super) rest: ToolOutput,
}

impl<T> Summarized<T> {
    /// `value` for the program, and `summary` for the model.
    pub fn new(value: T, summary: impl Into<String>) -> Self {
        let rest = ToolOutput::default().with_summary(summary);
        Self { value, rest }
    }

    /// Adds a file for the user alone; see [`ToolOutput::with_user_file`].
    #[must_use]
    pub fn with_user_file(mut self, file: Media) -> Self {
        self.rest = self.rest.with_user_file(file);
        self
    }

    /// The program's view.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// The program's view, without the rest.
    pub fn into_value(self) -> T {
        self.value
    }

    /// The model's view.
    pub fn summary(&self) -> &str {
        self.rest.for_model().0
    }

    /// The files for the user alone.
    pub fn user_files(&self) -> &[Media] {
        self.rest.user_files()
    }
}

/// The schema of the value.
impl<T: JsonSchema> JsonSchema for Summarized<T> {
    fn inline_schema() -> bool {
        T::inline_schema()
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        T::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}
