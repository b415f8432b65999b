//! `Delta`: something new in a stream.

/// Something new in a stream, for showing progress. Only the finished [`Turn`](super::Turn) is fit to run.
///
/// [Streams](crate::guide::providers#streams) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delta {
    /// More of the model's text. In a text protocol, this includes its calls.
    Text(String),
    /// More of the model's reasoning, or of its summary, where the API sends that apart from the text.
    /// An assembler gives it only if it is asked for [`reasoning`](super::Assembler::reasoning).
    Reasoning(String),
    /// The model has named a tool.
    #[non_exhaustive]
    Call {
        /// The call's place in [`Turn::calls`](super::Turn::calls), unless the server repeats or withdraws a call later.
        index: usize,
        /// The id that came with the name, if one did. The turn replaces one that cannot be replayed.
        id: Option<String>,
        /// The name as it was sent.
        name: String,
    },
    /// More of a call's arguments.
    #[non_exhaustive]
    Arguments {
        /// The `index` of its [`Call`](Self::Call).
        index: usize,
        /// A piece of JSON text, which may end anywhere.
        text: String,
    },
}

impl Delta {
    /// The start of the call at `index`, for a model of your own to report.
    pub fn call(index: usize, id: Option<&str>, name: impl Into<String>) -> Self {
        Self::Call {
            index,
            id: id.map(str::to_owned),
            name: name.into(),
        }
    }

    /// More of the arguments of the call at `index`.
    pub fn arguments(index: usize, text: impl Into<String>) -> Self {
        Self::Arguments {
            index,
            text: text.into(),
        }
    }
}
