//! Makes monty give CPython's answer, or an error that says what it lacks.
//!
//! A prelude in Python, in the files beside this one, redoes what monty does differently. It exports
//! a function by its name: `builtin_round` takes the place of `round`, and `syntax_divide` is the
//! `_divide_` that [`rewrite`] puts in place of `/`. What is still missing is explained by [`gaps`].

pub(super) mod gaps;
mod program;
mod rewrite;

pub(super) use program::Program;
pub(super) use rewrite::rewrite;

/// What `_caught_` prints before an exception. Printing is the one way out that works from every frame.
pub(super) const CAUGHT: &str = "\0caught\0";

/// Each uses only those before it.
const PARTS: [(&str, &str); 7] = [
    ("core", include_str!("core.py")),
    ("iterators", include_str!("iterators.py")),
    ("arithmetic", include_str!("arithmetic.py")),
    ("dates", include_str!("dates.py")),
    ("patterns", include_str!("patterns.py")),
    ("objects", include_str!("objects.py")),
    ("modules", include_str!("modules.py")),
];

/// Those that `modules.py` has.
const REPLACED_MODULES: [&str; 5] = ["functools", "itertools", "json", "math", "re"];

/// The prelude keeps these as they were, whatever a script then binds to their names.
const BUILTINS: &str = "abs all any bin bool bytes chr dict divmod float frozenset getattr hasattr int \
    isinstance iter len list max min next ord pow print range reversed round set setattr slice sorted \
    str sum tuple type zip";

fn lines() -> impl Iterator<Item = &'static str> {
    PARTS.iter().flat_map(|(_, source)| source.lines())
}

/// The parts as the body of one function, which keeps their names from the script.
fn prelude() -> String {
    let kept: Vec<_> = (BUILTINS.split(' ').map(|name| format!("{name}={name}"))).collect();
    let mut prelude = format!("def _prelude_({}):\n", kept.join(", "));
    let (mut globals, mut functions) = (String::new(), String::new());
    for line in lines() {
        // These imports are for the type checker.
        let module = line
            .strip_prefix("from ")
            .and_then(|it| it.split(' ').next());
        if module.is_some_and(|module| {
            matches!(module, "typing" | "collections.abc")
                || PARTS.iter().any(|(part, _)| *part == module)
        }) {
            continue;
        }
        prelude.extend(["    ", line, "\n"]);
        let function = line
            .strip_prefix("def ")
            .and_then(|it| it.split('(').next());
        match function.and_then(|function| function.split_once('_')) {
            Some(("builtin", name)) => globals.extend([name, ", "]),
            Some(("syntax", name)) => globals.extend(["_", name, "_, "]),
            _ => continue,
        }
        functions.extend([function.unwrap_or_default(), ", "]);
    }
    format!("{prelude}    return {functions}\n{globals}= _prelude_()\n")
}

/// The methods that the prelude has its own version of.
fn replaced_methods() -> Vec<&'static str> {
    let name = |line: &'static str| line.strip_prefix("@method(\"")?.split('"').next();
    lines().filter_map(name).collect()
}
