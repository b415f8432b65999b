//! The record of a repair, and the kinds that there are.

use std::fmt;

use super::quote::quote_str;

/// One change that made a call valid. Log these to see what your model gets wrong.
///
/// It displays as one line, such as `days: converted to the type that the schema asks for (sent "3")`.
///
/// [Arguments](crate::guide::arguments#repairs) lists what is repaired, and what never is.
///
/// ```
/// # /// Tell the state of the tide.
/// # #[tooldef::tool(read_only)]
/// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let tools = tooldef::ToolManager::builder().tool(TideTool).build()?;
/// let result = tools.call("tide", r#"{"port": "Oslo",}"#).await;
/// assert_eq!(result.repairs()[0].kind(), tooldef::RepairKind::TrailingComma);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    kind: RepairKind,
    path: String,
    sent: String,
}

impl Repair {
    /// What was done.
    pub fn kind(&self) -> RepairKind {
        self.kind
    }

    /// Where in the repaired arguments, as in `items[1].quantity`. Empty for the text as a whole and for the tool's name.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub(super) fn new(kind: RepairKind, path: String, sent: String) -> Self {
        Self { kind, path, sent }
    }

    pub(crate) fn tool_name(sent: &str, resolved: &str) -> Self {
        Self::new(
            RepairKind::ToolName,
            String::new(),
            format!("{} for `{resolved}`", quote_str(sent, 80)),
        )
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(self.kind.action())?;
        if !self.sent.is_empty() {
            write!(f, " (sent {})", self.sent)?;
        }
        Ok(())
    }
}

/// The kinds of [`Repair`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RepairKind {
    /// The tool's name had a prefix, a stray token or another case: `functions.getWeather`.
    ToolName,
    /// The text began with a byte order mark.
    ByteOrderMark,
    /// The text stood in a Markdown code fence.
    CodeFence,
    /// A string stood in single quotes.
    SingleQuotes,
    /// A key had no quotes.
    UnquotedKey,
    /// `True`, `False` or `None` stood for a JSON literal.
    PythonLiteral,
    /// A comma stood before a closing bracket.
    TrailingComma,
    /// A string held a raw line break or another control character.
    ControlCharacter,
    /// A string held a backslash that starts no JSON escape: `"\d+"`.
    InvalidEscape,
    /// Empty text, `null` or `[]` stood for no arguments.
    NoArguments,
    /// The same object, or the same key with the same value, came more than once.
    Duplicate,
    /// An object or an array came as a string of JSON text.
    DoubleEncoding,
    /// The arguments stood inside an envelope, `{"arguments": {...}}`, or an array inside `{"item": [...]}`.
    Wrapper,
    /// A key had another case or other separators: `maxResults` for `max_results`.
    KeySpelling,
    /// One of a list of values had another case or other separators: `"Celsius"` for `"celsius"`.
    EnumSpelling,
    /// A number or a boolean came as a string, or a string as a number.
    ScalarType,
    /// One item stood for an array of it.
    SingleItem,
    /// `null` or a word such as `"None"` stood for a value that was not given.
    Placeholder,
    /// A chat template's tag or token stood on a key, or after the arguments: `query</arg_key>`.
    TemplateTag,
    /// A closing bracket followed the complete arguments.
    ExtraBracket,
    /// A key spelt out the path to a nested value: `items[0].sku`.
    PathKey,
    /// An empty string or an empty tag stood for an empty array.
    EmptyList,
}

impl RepairKind {
    fn action(self) -> &'static str {
        match self {
            Self::ToolName => "respelt the tool's name",
            Self::ByteOrderMark => "removed a byte order mark",
            Self::CodeFence => "removed a code fence",
            Self::SingleQuotes => "replaced single quotes",
            Self::UnquotedKey => "quoted a bare key",
            Self::PythonLiteral => "replaced a Python literal",
            Self::TrailingComma => "removed a trailing comma",
            Self::ControlCharacter => "escaped a control character",
            Self::InvalidEscape => "repaired an escape that JSON does not have",
            Self::NoArguments => "read as no arguments",
            Self::Duplicate => "removed an exact repetition",
            Self::DoubleEncoding => "decoded JSON from a string",
            Self::Wrapper => "removed a wrapper",
            Self::KeySpelling => "respelt the key",
            Self::EnumSpelling => "respelt as an allowed value",
            Self::ScalarType => "converted to the type that the schema asks for",
            Self::SingleItem => "put a single item into an array",
            Self::Placeholder => "read a placeholder as no value",
            Self::TemplateTag => "removed a chat template's tag",
            Self::ExtraBracket => "removed a closing bracket too many",
            Self::PathKey => "nested the value that a path named",
            Self::EmptyList => "read as an empty array",
        }
    }
}
