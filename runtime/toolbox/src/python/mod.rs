//! Sandboxed Python, which in code mode can call the other tools.
//!
#![doc = include_str!("../../docs/python_repl.md")]

// In the host.
mod cpython;
mod functions;
mod launch;
mod script;
// In the child.
mod child;
mod compat;
mod confine;
mod interpret;
mod values;
mod vet;
// In both.
mod protocol;

use std::convert::Infallible;
use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use tooldef::{AnyTool, Context, ToolError, ToolSpec, Toolset, toolset};

pub use child::init;
use functions::Callable;
use launch::{Launcher, START_TIME};

/// What a script's calls may take together, beside its own time.
const CALLS_TIME: Duration = Duration::from_secs(300);

const EMBEDDED: &str = "There are no files, network or clock. Inheritance, `yield`, `match` and `%` formatting are not supported, and sets keep the order of insertion.";

/// The tool `python_repl`: runs a script, and answers with what it printed and its last expression.
///
/// Nothing is kept from one call to the next. The tokio runtime needs its I/O and time drivers, as
/// `#[tokio::main]` gives it.
///
/// ```no_run
/// use std::time::Duration;
/// use tooldef_toolbox::python::{self, PythonRepl};
///
/// python::init(); // the first line of `main`
/// let repl = PythonRepl::new().imports(true).timeout(Duration::from_secs(30));
/// let tools = tooldef::ToolManager::builder().toolset(repl).build()?;
/// # Ok::<(), tooldef::SetupError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PythonRepl {
    imports: bool,
    /// `None` unless in code mode.
    callable: Option<Callable>,
    timeout: Duration,
    max_memory_bytes: u64,
    max_output_bytes: usize,
    max_calls: usize,
    child: Option<Launcher>,
    interpreter: Interpreter,
    python: PathBuf,
}

/// What runs a script.
///
/// ```no_run
/// use tooldef_toolbox::python::{Interpreter, PythonRepl};
///
/// let repl = PythonRepl::new().interpreter(Interpreter::CPython).imports(true);
/// let tools = tooldef::ToolManager::builder().toolset(repl).build()?;
/// # Ok::<(), tooldef::SetupError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Interpreter {
    /// monty, which is built in. It runs a part of the language, and refuses the rest by name.
    #[default]
    Embedded,
    /// The machine's own Python, confined by `bubblewrap`, on Linux. It needs no [`init`]. Without a
    /// working sandbox the manager's `build()` fails.
    CPython,
}

impl PythonRepl {
    /// The tool with no imports and no code mode.
    pub fn new() -> Self {
        Self {
            imports: false,
            callable: None,
            timeout: Duration::from_secs(10),
            max_memory_bytes: 256 << 20,
            max_output_bytes: 32 << 10,
            max_calls: 100,
            child: None,
            interpreter: Interpreter::default(),
            python: PathBuf::from("python3"),
        }
    }

    /// What runs the scripts; by default the embedded interpreter.
    #[must_use]
    pub fn interpreter(mut self, interpreter: Interpreter) -> Self {
        self.interpreter = interpreter;
        self
    }

    /// The program that [`Interpreter::CPython`] means; by default `python3` on the `PATH`.
    #[must_use]
    pub fn python(mut self, program: impl Into<PathBuf>) -> Self {
        self.python = program.into();
        self
    }

    /// Whether a script may import the modules that only compute, such as `math`, `json` and `re`;
    /// or, with CPython, the whole standard library.
    #[must_use]
    pub fn imports(mut self, allowed: bool) -> Self {
        self.imports = allowed;
        self
    }

    /// Whether a script may call, as functions, the other tools that its conversation is offered.
    ///
    /// Their signatures are added to this tool's description. Each call passes the guards, approval
    /// and limits that a model's own would, and its result goes to the script alone.
    #[must_use]
    pub fn code_mode(mut self, on: bool) -> Self {
        self.callable = on.then_some(Callable::All);
        self
    }

    /// [Code mode](Self::code_mode) with only the tools of these names.
    ///
    /// A name that no tool has is not an error, since that tool may be added later.
    ///
    /// ```
    /// use tooldef_toolbox::python::PythonRepl;
    ///
    /// let repl = PythonRepl::new().code_mode_with(["sql", "read_file"]).max_calls(20);
    /// ```
    #[must_use]
    pub fn code_mode_with(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.callable = Some(Callable::Only(tools.into_iter().map(Into::into).collect()));
        self
    }

    /// How long a script may run, not counting the tools that it calls; 10 seconds by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How much memory a script may take; 256 MiB by default.
    #[must_use]
    pub fn max_memory_bytes(mut self, bytes: u64) -> Self {
        self.max_memory_bytes = bytes;
        self
    }

    /// How much is kept of what a script prints, and of its last value; 32 KiB of each by default,
    /// and at most 1 MiB.
    #[must_use]
    pub fn max_output_bytes(mut self, bytes: usize) -> Self {
        self.max_output_bytes = bytes.min(1 << 20);
        self
    }

    /// How many tool calls one script may make; 100 by default.
    #[must_use]
    pub fn max_calls(mut self, calls: usize) -> Self {
        self.max_calls = calls;
        self
    }

    /// Runs scripts in this program, which calls [`init`] when given these arguments.
    ///
    /// Without this the child is the running program if that has called `init`, and otherwise a
    /// `tooldef` program beside it or on the `PATH`.
    #[must_use]
    pub fn child(
        mut self,
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        self.child = Some(Launcher::new(program.into(), arguments));
        self
    }

    /// The way to start the interpreter, and what a model must know of it.
    fn launcher(&self) -> Result<(Launcher, String), String> {
        let (launcher, language, modules) = match self.interpreter {
            Interpreter::Embedded => (
                Launcher::find(self.child.clone())?,
                EMBEDDED.to_owned(),
                vet::PURE_MODULES.join(", "),
            ),
            Interpreter::CPython => {
                let (launcher, version) = cpython::find(&self.python)?;
                let language =
                    format!("It is Python {version}, with no files, network or subprocesses.");
                (launcher, language, "the standard library".to_owned())
            }
        };
        let about = if self.imports {
            format!("{language} It can import only {modules}.")
        } else {
            format!("{language} It cannot import anything.")
        };
        Ok((launcher, about))
    }

    fn finish(&self, spec: ToolSpec, about: &str) -> ToolSpec {
        let description = format!("{} {about}", spec.description());
        // The script is stopped first, so that the model hears why and sees what it had printed.
        let timeout = self.timeout.saturating_add(START_TIME * 2);
        let spec = spec.with_description(description);
        match self.callable.clone() {
            None => spec.with_read_only(true).with_timeout(timeout),
            Some(callable) => spec
                .with_timeout(timeout.saturating_add(CALLS_TIME))
                .with_appendix(move |others| callable.describe(others)),
        }
    }
}

impl Default for PythonRepl {
    fn default() -> Self {
        Self::new()
    }
}

impl Toolset for PythonRepl {
    fn into_tools(self) -> Vec<AnyTool> {
        let launcher = self.launcher();
        let finish = |spec| match &launcher {
            Ok((_, about)) => self.finish(spec, about),
            Err(fault) => self.finish(spec, "").with_setup_fault(fault),
        };
        let methods = Methods {
            repl: self.clone(),
            launcher: launcher.clone().map(|(launcher, _)| launcher),
        };
        let tools = methods.into_tools().into_iter();
        tools.map(|tool| tool.map_spec(finish)).collect()
    }
}

struct Methods {
    repl: PythonRepl,
    launcher: Result<Launcher, String>,
}

#[toolset]
impl Methods {
    /// Run a Python script, and get what it prints and the value of its last expression.
    /// Nothing is kept between calls.
    #[tool(attempts = 1, concurrency = 16, tags = ["python", "code"])]
    async fn python_repl(
        &self,
        /// The script.
        #[arg(max_len = 100_000)]
        code: String,
        #[context] ctx: &Context,
    ) -> Result<String, ToolError> {
        let launcher = self.launcher.as_ref().map_err(ToolError::new)?;
        script::run(&self.repl, launcher, code, ctx).await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(default)]
    imports: bool,
    code_mode: Option<CodeMode>,
    timeout_seconds: Option<NonZeroU64>,
    max_memory_bytes: Option<NonZeroU64>,
    max_output_bytes: Option<NonZeroUsize>,
    max_calls: Option<usize>,
    child: Option<PathBuf>,
    #[serde(default)]
    interpreter: Interpreter,
    python: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, false or a list of tool names")]
enum CodeMode {
    Switch(bool),
    With(Vec<String>),
}

pub(crate) fn from_settings(settings: Settings) -> Result<PythonRepl, Infallible> {
    let mut repl = PythonRepl::new().imports(settings.imports);
    repl = repl.interpreter(settings.interpreter);
    if let Some(program) = settings.python {
        repl = repl.python(program);
    }
    repl = match settings.code_mode {
        None => repl,
        Some(CodeMode::Switch(on)) => repl.code_mode(on),
        Some(CodeMode::With(tools)) => repl.code_mode_with(tools),
    };
    if let Some(seconds) = settings.timeout_seconds {
        repl = repl.timeout(Duration::from_secs(seconds.get()));
    }
    if let Some(bytes) = settings.max_memory_bytes {
        repl = repl.max_memory_bytes(bytes.get());
    }
    if let Some(bytes) = settings.max_output_bytes {
        repl = repl.max_output_bytes(bytes.get());
    }
    if let Some(calls) = settings.max_calls {
        repl = repl.max_calls(calls);
    }
    repl.child = settings
        .child
        .map(|program| Launcher::new(program, Vec::new()));
    Ok(repl)
}
