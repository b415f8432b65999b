//! Tries every tool with arguments made from its schema.

use std::fmt;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;

use super::variations;
use crate::arguments::{self, Options};
use crate::contract::shape::Compiled;
use crate::json::Json;
use crate::manager::{Conversation, ToolManager, View};
use crate::printable::{Clipped, Printable};
use crate::schema::{Normalized, Rules};
use crate::tool::{ErrorKind, Status, ToolOutput, ToolSpec};

/// Tries each tool with arguments made from its schema: the smallest, each bound, each variant,
/// each optional one absent, and awkward text.
///
/// It finds arguments that the schema admits and the Rust type refuses. A `read_only` tool is also
/// run, for panics and for output that breaks its own schema. No other tool is ever run, not even
/// by one that is `read_only`.
///
/// ```
/// use tooldef::testing::{FindingKind, exercise};
/// use tooldef::{ToolManager, tool};
///
/// /// Share a bill.
/// #[tool(read_only)]
/// async fn share(cents: u32, people: u32) -> u32 {
///     cents / people
/// }
///
/// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
/// let tools = ToolManager::builder().tool(ShareTool).build()?;
/// let findings = exercise(&tools).await;
/// assert_eq!((findings[0].kind(), findings[0].arguments()), (FindingKind::Panicked, r#"{"people":0,"cents":1}"#));
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn exercise(tools: &ToolManager) -> Exercise {
    Exercise {
        conversation: tools.conversation().with_job_wait(None),
        seed: 0,
    }
}

/// A run of [`exercise`] that has yet to be awaited.
#[derive(Debug)]
#[must_use = "nothing is tried until this is awaited"]
pub struct Exercise {
    conversation: Conversation,
    seed: u64,
}

impl Exercise {
    /// Chooses other random combinations. The same seed gives the same calls. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Prepares the conversation that the tools run in, with the caller and the values that they need.
    pub fn map_conversation(mut self, prepare: impl FnOnce(Conversation) -> Conversation) -> Self {
        self.conversation = prepare(self.conversation);
        self
    }

    async fn run(self) -> Findings {
        let mut specs = self.conversation.manager().list();
        specs.retain(|spec| !spec.is_wait_tool());
        let harmless = specs
            .iter()
            .filter(|spec| spec.is_read_only())
            .map(|spec| spec.name());
        // Through a view, a tool cannot call one that is not `read_only` either.
        let conversation = self.conversation.view(View::new().allow(harmless));
        let mut findings = Findings::default();
        for spec in &specs {
            let mut trial = Trial {
                spec,
                findings: &mut findings,
                causes: Vec::new(),
            };
            let calls = trial.calls(self.seed);
            match &conversation {
                _ if !spec.is_read_only() || spec.is_external() => {}
                Ok(conversation) => trial.run(conversation, &calls).await,
                Err(error) => trial.report(
                    FindingKind::Untried,
                    "<run>",
                    "",
                    format!("it was never run: {error}"),
                ),
            }
        }
        findings
    }
}

impl IntoFuture for Exercise {
    type Output = Findings;
    type IntoFuture = Pin<Box<dyn Future<Output = Findings> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

/// The exercise of one tool.
struct Trial<'a> {
    spec: &'a ToolSpec,
    findings: &'a mut Findings,
    /// Only the first call with each cause is reported.
    causes: Vec<(FindingKind, String)>,
}

impl Trial<'_> {
    /// The calls that the tool's types take.
    fn calls(&mut self, seed: u64) -> Vec<String> {
        let spec = self.spec;
        let normalized = Normalized::new(spec.input_schema().json(), spec.is_typed());
        let (Ok(schema), Ok(checker)) =
            (Compiled::new(&normalized, spec.is_typed()), spec.checker())
        else {
            self.report(
                FindingKind::Untried,
                "",
                "",
                "its schema cannot be compiled".to_owned(),
            );
            return Vec::new();
        };
        let made = variations::calls(&schema, seed);
        for path in made.unreached.iter().filter(|_| spec.examples().len() == 0) {
            let place = if path.is_empty() {
                "its arguments".to_owned()
            } else {
                format!("`{path}`")
            };
            self.report(
                FindingKind::Untried,
                path,
                "",
                format!("not every value could be made for {place}; give the tool an example"),
            );
        }
        let mut calls: Vec<_> = made
            .arguments
            .iter()
            .map(Json::to_string)
            .chain(spec.examples().map(String::from))
            .collect();
        self.findings.calls += calls.len();
        let options = Options::default();
        calls.retain(|call| {
            let decode = || {
                checker
                    .check(call, &options)
                    .and_then(|valid| checker.check_types(&valid, &options))
            };
            match catch_unwind(AssertUnwindSafe(decode)) {
                Ok(Ok(())) => return true,
                // The delegate may know more of a schema than the rules that made the call.
                Ok(Err(refusal)) if refusal.is_limit() || normalized.dynamic.is_some() => {}
                Ok(Err(refusal)) => {
                    for fault in refusal.into_faults() {
                        self.report(
                            FindingKind::Refused,
                            fault.path(),
                            call,
                            format!("its schema admits what its type refuses: {fault}"),
                        );
                    }
                }
                Err(_) => self.report(
                    FindingKind::Panicked,
                    "",
                    call,
                    "decoding its arguments panics".to_owned(),
                ),
            }
            false
        });
        calls
    }

    async fn run(&mut self, conversation: &Conversation, calls: &[String]) {
        let output_rules = self
            .spec
            .output_schema()
            .map(|schema| Rules::compile(schema, false));
        let mut obstacle = None;
        let mut has_run = false;
        for call in calls {
            let result = conversation.call(self.spec.name(), call).await;
            match result.error() {
                Some(error) if error.kind() == ErrorKind::Panicked => {
                    let cause = error
                        .source()
                        .map_or_else(|| error.message().to_owned(), ToString::to_string);
                    let kind: String = cause
                        .chars()
                        .filter(|c| !c.is_ascii_digit())
                        .take(40)
                        .collect();
                    self.report(
                        FindingKind::Panicked,
                        &kind,
                        call,
                        format!("it panics: {cause}"),
                    );
                }
                Some(error) if result.status() == Status::NotRun => {
                    obstacle.get_or_insert_with(|| (call, error.message().to_owned()));
                    continue;
                }
                _ => {}
            }
            has_run = true;
            let fault = match (&output_rules, result.output()) {
                (Some(Ok(rules)), Some(output)) => output_fault(rules, output),
                (Some(Err(error)), _) => Some((String::new(), error.to_string())),
                _ => None,
            };
            if let Some((path, fault)) = fault {
                self.report(
                    FindingKind::WrongOutput,
                    &path,
                    call,
                    format!("its output breaks its own schema: {fault}"),
                );
            }
        }
        if let (false, Some((call, reason))) = (has_run, obstacle) {
            self.report(
                FindingKind::Untried,
                "<run>",
                call,
                format!("it was never run: {reason}"),
            );
        }
    }

    fn report(&mut self, kind: FindingKind, cause: &str, arguments: &str, problem: String) {
        let cause = (kind, cause.to_owned());
        if !self.causes.contains(&cause) {
            self.causes.push(cause);
            self.findings.list.push(Finding {
                kind,
                tool: self.spec.name().to_owned(),
                arguments: arguments.to_owned(),
                problem,
            });
        }
    }
}

/// The path and the text of the first fault. Output that is not JSON counts as a string.
fn output_fault(rules: &Rules, output: &ToolOutput) -> Option<(String, String)> {
    let as_string = Json::from(output.as_str()).to_string();
    let fault = arguments::first_fault(
        rules,
        if output.is_json() {
            output.as_str()
        } else {
            &as_string
        },
    )?;
    // Text may look like JSON, and a tool that returns nothing gives no text.
    let other_reading = if output.as_str().is_empty() {
        "null"
    } else {
        &as_string
    };
    arguments::first_fault(rules, other_reading)
        .map(|_| (fault.path().to_owned(), fault.to_string()))
}

/// What [`exercise`] found. It derefs to a slice of [`Finding`], and displays as all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "a finding fails no test by itself; call `assert_none`"]
pub struct Findings {
    list: Vec<Finding>,
    calls: usize,
}

impl Findings {
    /// How many sets of arguments were tried.
    pub fn calls(&self) -> usize {
        self.calls
    }

    /// Fails the test unless nothing was found.
    ///
    /// # Panics
    ///
    /// With every finding, if there are any.
    #[track_caller]
    pub fn assert_none(&self) {
        assert!(self.is_empty(), "{self}");
    }
}

impl Deref for Findings {
    type Target = [Finding];

    fn deref(&self) -> &[Finding] {
        &self.list
    }
}

impl IntoIterator for Findings {
    type Item = Finding;
    type IntoIter = std::vec::IntoIter<Finding>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl<'a> IntoIterator for &'a Findings {
    type Item = &'a Finding;
    type IntoIter = std::slice::Iter<'a, Finding>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|finding| writeln!(f, "{finding}"))
    }
}

/// One fault of one tool. It displays as a comment, and a line of Rust that makes the call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    kind: FindingKind,
    tool: String,
    arguments: String,
    problem: String,
}

/// What is wrong with a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// The schema admits arguments that the Rust type refuses.
    Refused,
    /// The tool or a decoder panics.
    Panicked,
    /// The output does not fit the tool's own output schema.
    WrongOutput,
    /// Some arguments could not be made, or a `read_only` tool was never let run.
    Untried,
}

impl Finding {
    /// What is wrong.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments that show it, as JSON text. Empty if none could be made.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "// `{}`: {}",
            Printable(&self.tool),
            Clipped(&self.problem, 400)
        )?;
        if self.arguments.is_empty() {
            return Ok(());
        }
        let arguments = format!(
            "{:#}",
            Printable(&self.arguments.replace(['\n', '\r', '\t'], " "))
        );
        let mut hashes = String::from("#");
        while arguments.contains(&format!("\"{hashes}")) {
            hashes.push('#');
        }
        write!(
            f,
            "\ntools.call({:?}, r{hashes}\"{arguments}\"{hashes}).await;",
            self.tool
        )
    }
}
