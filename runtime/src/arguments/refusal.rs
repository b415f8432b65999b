//! Why arguments were refused.

use std::fmt;

use super::options::Options;
use super::path::{Step, render};

/// One reason why a call's arguments were refused.
///
/// It displays as the model sees it, such as `days: expected an integer from 1 to 16, got 17`.
///
/// ```
/// # /// Tell the state of the tide.
/// # #[tooldef::tool(read_only)]
/// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let tools = tooldef::ToolManager::builder().tool(TideTool).build()?;
/// let refused = tools.call("tide", "{}").await;
/// assert_eq!(refused.error().unwrap().faults()[0].path(), "port");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    path: String,
    problem: String,
}

impl Fault {
    /// Where the fault is, as in `items[1].quantity`. Empty for the arguments as a whole.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.problem),
            path => write!(f, "{path}: {}", self.problem),
        }
    }
}

/// Why arguments were refused. It displays as the text for the model, one fault a line.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    faults: Vec<Fault>,
    unlisted: usize,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    Arguments,
    Limit,
    Decoder,
}

impl Refusal {
    pub(super) fn malformed(problem: String) -> Self {
        Self::malformed_at(String::new(), problem)
    }

    pub(super) fn malformed_at(path: String, problem: String) -> Self {
        Self {
            faults: vec![Fault { path, problem }],
            unlisted: 0,
            cause: Cause::Arguments,
        }
    }

    pub(super) fn limit(problem: String) -> Self {
        Self {
            cause: Cause::Limit,
            ..Self::malformed(problem)
        }
    }

    pub(super) fn too_deep(options: &Options) -> Self {
        Self::limit(format!(
            "the arguments are nested more than {} levels deep",
            options.depth_limit()
        ))
    }

    pub(crate) fn into_faults(self) -> Vec<Fault> {
        self.faults
    }

    /// Whether the text was too long or too deep to be looked at.
    pub(crate) fn is_limit(&self) -> bool {
        self.cause == Cause::Limit
    }

    /// Whether a Rust type refuses what its own schema asks for, which only its author can put right.
    pub(crate) fn is_decoder_mismatch(&self) -> bool {
        self.cause == Cause::Decoder
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, fault) in self.faults.iter().enumerate() {
            write!(f, "{}- {fault}", if index > 0 { "\n" } else { "" })?;
        }
        match self.unlisted {
            0 => Ok(()),
            count => write!(f, "\n- and {count} more"),
        }
    }
}

/// Collects faults, and only counts those past the limit.
pub(super) struct Faults {
    refusal: Refusal,
    /// The path of each listed fault.
    paths: Vec<Vec<Step>>,
    mismatch: Option<Fault>,
    max_faults: usize,
    pub(super) max_quoted: usize,
}

impl Faults {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            refusal: Refusal {
                faults: Vec::new(),
                unlisted: 0,
                cause: Cause::Arguments,
            },
            paths: Vec::new(),
            mismatch: None,
            max_faults: options.max_faults.max(1),
            max_quoted: options.max_quoted,
        }
    }

    pub(super) fn add(&mut self, path: &[Step], problem: impl FnOnce() -> String) {
        if self.room() == 0 {
            self.refusal.unlisted += 1;
            return;
        }
        let fault = Fault {
            path: render(path, self.max_quoted),
            problem: problem(),
        };
        if !self.refusal.faults.contains(&fault) {
            self.refusal.faults.push(fault);
            self.paths.push(path.to_vec());
        }
    }

    /// Notes what a decoder said against its own schema. Beside that, other faults do not matter.
    pub(super) fn add_decoder_mismatch(&mut self, path: &[Step], message: &str) {
        self.mismatch = Some(Fault {
            path: render(path, self.max_quoted),
            problem: message.to_owned(),
        });
    }

    pub(super) fn room(&self) -> usize {
        self.max_faults - self.paths.len()
    }

    pub(super) fn paths(&self) -> &[Vec<Step>] {
        &self.paths
    }

    pub(super) fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.mismatch.is_none()
    }

    pub(super) fn finish(self) -> Result<(), Refusal> {
        match self.mismatch {
            Some(fault) => Err(Refusal {
                faults: vec![fault],
                unlisted: 0,
                cause: Cause::Decoder,
            }),
            None if self.paths.is_empty() => Ok(()),
            None => Err(self.refusal),
        }
    }
}
