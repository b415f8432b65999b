//! Runs a script in monty, and answers whatever it asks of the world.

use std::borrow::Cow;

use monty::{FunctionCall, MontyRun, RunProgress};
use monty_types::{
    AssertMessageAnnotations, CompileOptions, ExcType, ExtFunctionResult, MontyException,
    MontyObject, PrintWriter, PrintWriterCallback, ResourceLimits, ResourceTracker,
};

use super::child::Parent;
use super::compat::{self, Program, gaps};
use super::protocol::{Function, Job, MAX_LINE_BYTES, Reply, Report};
use super::{values, vet};

const SHOWN_FRAMES: usize = 8;
const FRAME_BYTES: usize = 600;

/// The report that ends the script.
pub(super) fn run(job: &Job, parent: &Parent) -> Report {
    let script = job.code.trim_start_matches('\u{FEFF}');
    let script = script.replace("\r\n", "\n").replace('\r', "\n");
    let program = match prepare(&script, job.imports) {
        Ok(program) => program,
        Err(objection) => return Report::Raised(objection),
    };
    let mut printer = Printer {
        parent,
        room: Some(job.max_output_bytes),
    };
    match drive(program.text().to_owned(), job, &mut printer) {
        Ok(MontyObject::String(repr)) => Report::Finished(cut(repr, job.max_output_bytes)),
        Ok(_) => Report::Finished(String::new()),
        Err(exception) => Report::Raised(traceback(&exception, &program, job.max_output_bytes)),
    }
}

fn prepare(script: &str, imports: bool) -> Result<Program<'_>, String> {
    // monty has the better words for a syntax error.
    let Ok(parsed) = ruff_python_parser::parse_module(script) else {
        return Ok(Program::unchanged(script));
    };
    vet::check(parsed.suite(), imports)?;
    compat::rewrite(script, parsed.suite())
}

fn drive(
    code: String,
    job: &Job,
    printer: &mut Printer<'_>,
) -> Result<MontyObject, MontyException> {
    // With this the interpreter foresees one huge allocation, and says on which line it was asked for.
    let limits =
        ResourceLimits::default().max_memory(job.max_memory_bytes.try_into().unwrap_or(usize::MAX));
    let options = CompileOptions {
        assert_message_annotations: AssertMessageAnnotations::Off,
    };
    let program = MontyRun::new(code, "script.py", Vec::new(), options)?;
    let mut progress = program.start(
        Vec::new(),
        ResourceTracker::new(limits),
        PrintWriter::Callback(printer),
    )?;
    loop {
        progress = match progress {
            RunProgress::Complete(value) => return Ok(value),
            RunProgress::NameLookup(lookup) => {
                let known = job
                    .functions
                    .iter()
                    .any(|function| function.name == lookup.name);
                let function = known.then(|| MontyObject::Function {
                    name: lookup.name.clone(),
                    docstring: None,
                });
                lookup.resume(function, PrintWriter::Callback(printer))?
            }
            RunProgress::FunctionCall(call) => {
                let result =
                    answer(&call, job, printer.parent).unwrap_or_else(ExtFunctionResult::Error);
                call.resume(result, PrintWriter::Callback(printer))?
            }
            RunProgress::OsCall(call) => {
                let name = call.function_call.name();
                let message = format!(
                    "{name}() is not available: the sandbox has no files, environment or clock"
                );
                let refusal = MontyException::new(ExcType::PermissionError, Some(message));
                call.resume(refusal, PrintWriter::Callback(printer))?
            }
            RunProgress::ResolveFutures(_) => {
                return Err(MontyException::runtime_error(
                    "the script awaits something that never comes",
                ));
            }
        };
    }
}

fn answer(
    call: &FunctionCall,
    job: &Job,
    parent: &Parent,
) -> Result<ExtFunctionResult, MontyException> {
    let mut functions = job.functions.iter().enumerate();
    let Some((place, function)) =
        functions.find(|(_, function)| function.name == call.function_name)
    else {
        return Ok(ExtFunctionResult::NotFound(call.function_name.clone()));
    };
    let arguments = bind(function, call).map_err(|fault| {
        MontyException::new(
            ExcType::TypeError,
            Some(format!("{}() {fault}", function.name)),
        )
    })?;
    let reply = parent
        .send(&Report::Call(place, arguments))
        .and_then(|()| parent.receive());
    let value = match reply.map_err(MontyException::runtime_error)? {
        Reply::Text(text) => Ok(MontyObject::String(text)),
        Reply::Json(json) => {
            values::from_json(&json).map_err(|error| format!("its result cannot be read: {error}"))
        }
        Reply::Error(message) => Err(message),
    };
    let failure =
        |message| MontyException::runtime_error(format_args!("{}(): {message}", function.name));
    value.map(ExtFunctionResult::Return).map_err(failure)
}

/// The arguments as a JSON object. Whether they suit the tool is for the manager to say.
fn bind(function: &Function, call: &FunctionCall) -> Result<String, String> {
    let (parameters, given) = (&function.parameters, call.args.len());
    if given > parameters.len() {
        return Err(format!(
            "takes {} positional arguments, but {given} were given",
            parameters.len()
        ));
    }
    let mut members: Vec<_> = parameters
        .iter()
        .map(|it| it.key.clone())
        .zip(&call.args)
        .collect();
    for (name, value) in &call.kwargs {
        let name = name.to_string();
        let parameter = parameters.iter().find(|parameter| parameter.name == name);
        let key = parameter.map_or(&name, |parameter| &parameter.key);
        if members.iter().any(|(earlier, _)| earlier == key) {
            return Err(format!("got multiple values for argument '{name}'"));
        }
        members.push((key.clone(), value));
    }
    let json = values::to_json(members).map_err(|fault| format!("cannot be given {fault}"))?;
    // Quoting it for the line at most doubles it.
    if json.len() > MAX_LINE_BYTES / 2 - 64 {
        return Err(format!("cannot be given {} bytes of arguments", json.len()));
    }
    Ok(json)
}

fn traceback(exception: &MontyException, program: &Program<'_>, limit: usize) -> String {
    let frames = exception.traceback().iter().rev();
    let mut shown: Vec<_> = (frames.filter_map(|frame| program.as_written(frame)))
        .take(SHOWN_FRAMES)
        .map(|frame| cut(frame.to_string().trim_end().to_owned(), FRAME_BYTES))
        .collect();
    shown.dedup();
    if !shown.is_empty() {
        shown.push("Traceback (most recent call last):".to_owned());
    }
    shown.reverse();
    let summary = exception.summary();
    let summary =
        gaps::explain(&summary).map_or(summary, |gap| format!("NotImplementedError: {gap}"));
    shown.push(cut(summary, limit.max(FRAME_BYTES)));
    shown.join("\n")
}

fn cut(text: String, limit: usize) -> String {
    match text.floor_char_boundary(limit) {
        end if end == text.len() => text,
        end => format!(
            "{}\n(Cut after {end} of {} bytes.)",
            &text[..end],
            text.len()
        ),
    }
}

/// Sends text at once, so that it is not lost if the script is then killed.
struct Printer<'a> {
    parent: &'a Parent,
    /// `None` once something has been left out.
    room: Option<usize>,
}

impl PrintWriterCallback for Printer<'_> {
    fn stdout_write(&mut self, text: Cow<'_, str>) -> Result<(), MontyException> {
        if let Some(caught) = text.strip_prefix(compat::CAUGHT) {
            let again = |gap| MontyException::new(ExcType::NotImplementedError, Some(gap));
            return gaps::explain(caught).map(again).map_or(Ok(()), Err);
        }
        let Some(room) = self.room.filter(|_| !text.is_empty()) else {
            return Ok(());
        };
        let mut kept = text[..text.floor_char_boundary(room)].to_owned();
        self.room = room.checked_sub(text.len());
        if self.room.is_none() {
            kept.push_str("\n(Cut: the script printed more.)\n");
        }
        self.parent
            .send(&Report::Printed(kept))
            .map_err(MontyException::runtime_error)
    }

    fn stdout_push(&mut self, end: char) -> Result<(), MontyException> {
        self.stdout_write(Cow::Borrowed(end.encode_utf8(&mut [0; 4])))
    }
}
