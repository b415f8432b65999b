//! `SetupError`: tools or settings that cannot work.

use std::fmt;

/// Tools or settings that cannot work. It lists every fault that was found.
///
/// ```
/// use tooldef::{SetupErrorKind, ToolManager, tool};
///
/// struct Pool;
///
/// /// Count the orders.
/// #[tool]
/// async fn count(#[state] pool: &Pool) {}
///
/// let error = ToolManager::builder().tool(CountTool).build().unwrap_err(); // no `.state(Pool)`
/// assert_eq!(error.kind(), SetupErrorKind::MissingState);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetupError {
    kind: SetupErrorKind,
    faults: Vec<String>,
}

/// What sort of fault a [`SetupError`] starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SetupErrorKind {
    /// Two tools have one name.
    DuplicateName,
    /// A tool's name, schema, example or flags are unusable.
    InvalidTool,
    /// A tool has a `#[state]` parameter of a type that the manager was not given.
    MissingState,
    /// A discovery, a view or a per-tool setting names something that no tool has.
    NoMatch,
    /// A setting of the manager is unusable.
    InvalidSetting,
    /// A tool says that it cannot work here; see [`ToolSpec::with_setup_fault`](crate::ToolSpec::with_setup_fault).
    Unavailable,
}

impl SetupError {
    pub(super) fn new(kind: SetupErrorKind, fault: impl Into<String>) -> Self {
        Self {
            kind,
            faults: vec![fault.into()],
        }
    }

    pub(super) fn setting(fault: impl Into<String>) -> Self {
        Self::new(SetupErrorKind::InvalidSetting, fault)
    }

    /// All the values, or all the faults.
    pub(super) fn gather<T>(
        results: impl IntoIterator<Item = Result<T, Self>>,
    ) -> Result<Vec<T>, Self> {
        let (mut values, mut errors) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(error) => errors.push(error),
            }
        }
        Self::if_any(errors).map(|()| values)
    }

    pub(super) fn if_any(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let joined = errors.into_iter().reduce(|mut all, error| {
            all.faults.extend(error.faults);
            all
        });
        joined.map_or(Ok(()), Err)
    }

    /// The sort of the first fault.
    pub fn kind(&self) -> SetupErrorKind {
        self.kind
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.faults.as_slice() {
            [fault] => f.write_str(fault),
            faults => write!(f, "{} faults:\n- {}", faults.len(), faults.join("\n- ")),
        }
    }
}

impl std::error::Error for SetupError {}
