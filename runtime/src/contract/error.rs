//! Why a lock file cannot be used.

use std::path::Path;
use std::string::FromUtf8Error;
use std::{fmt, io};

use crate::printable::Printable;

/// A lock file that cannot be read or understood.
///
/// ```
/// use tooldef::contract::{Contract, ContractErrorKind};
///
/// let error = "{\n  \"version\": 1,\n<<<<<<< HEAD".parse::<Contract>().unwrap_err();
/// assert_eq!((error.kind(), error.line()), (ContractErrorKind::Malformed, Some(3)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContractError {
    kind: ContractErrorKind,
    file: Option<String>,
    line: Option<usize>,
    problem: String,
}

/// What is wrong with a lock file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ContractErrorKind {
    /// There is no such file.
    Missing,
    /// The file cannot be opened, or is not UTF-8.
    Unreadable,
    /// The text is not that of a contract.
    Malformed,
    /// A later release wrote it.
    LaterVersion,
}

impl ContractError {
    /// What is wrong.
    pub fn kind(&self) -> ContractErrorKind {
        self.kind
    }

    /// The line of the fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub(super) fn new(kind: ContractErrorKind, line: usize, problem: String) -> Self {
        Self {
            kind,
            file: None,
            line: Some(line),
            problem,
        }
    }

    pub(super) fn unreadable(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ContractErrorKind::Missing,
            _ => ContractErrorKind::Unreadable,
        };
        Self {
            kind,
            file: None,
            line: None,
            problem: error.to_string(),
        }
    }

    pub(super) fn not_utf8(error: FromUtf8Error) -> Self {
        let read = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = read.split(|byte| *byte == b'\n').count();
        Self::new(
            ContractErrorKind::Unreadable,
            line,
            "it is not UTF-8".to_owned(),
        )
    }

    pub(super) fn in_file(self, path: &Path) -> Self {
        Self {
            file: Some(path.display().to_string()),
            ..self
        }
    }
}

impl fmt::Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cannot read the contract")?;
        if let Some(file) = &self.file {
            write!(f, " in {}", Printable(file))?;
        }
        if let Some(line) = self.line {
            write!(f, ", at line {line}")?;
        }
        write!(f, ": {}", Printable(&self.problem))
    }
}

impl std::error::Error for ContractError {}
