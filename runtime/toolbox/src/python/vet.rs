//! What is refused before a script runs.
//!
//! This gives a model an early and plain answer. It is not the sandbox: the interpreter has no way out
//! but to ask us.

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};

/// Those of monty's modules that only compute.
pub(super) const PURE_MODULES: [&str; 12] = [
    "base64",
    "binascii",
    "collections",
    "dataclasses",
    "datetime",
    "functools",
    "itertools",
    "json",
    "math",
    "re",
    "typing",
    "unicodedata",
];

/// Attributes of Python's own that ordinary scripts use.
const PLAIN_DUNDERS: [&str; 3] = ["__name__", "__doc__", "__init__"];

/// What is put before a script's last expression, and on a line after it.
pub(super) const KEEP: &str = "_last_value_ = ";
pub(super) const SHOW: &str = "None if _last_value_ is None else f'{_last_value_!r}'";

/// The script to run in place of `code`, whose value is the `repr` of the last expression; or the first
/// reason not to run it. A syntax error is left for the interpreter to report.
pub(super) fn prepare(code: &str, imports: bool) -> Result<String, String> {
    let Ok(parsed) = ruff_python_parser::parse_module(code) else {
        return Ok(code.to_owned());
    };
    let mut vetter = Vetter {
        imports,
        objection: None,
    };
    vetter.visit_body(parsed.suite());
    match (vetter.objection, parsed.suite().last()) {
        (Some(objection), _) => Err(objection),
        // Outside the interpreter, a value has lost its own `__repr__`.
        (None, Some(Stmt::Expr(last))) => {
            let (before, last) = code.split_at(last.range.start().to_usize());
            Ok(format!("{before}{KEEP}{last}\n\n{SHOW}"))
        }
        (None, _) => Ok(code.to_owned()),
    }
}

struct Vetter {
    imports: bool,
    objection: Option<String>,
}

impl Vetter {
    fn import(&mut self, module: &str) {
        let advice = match self.imports {
            true if PURE_MODULES.contains(&module) => return,
            true => format!("The only modules are {}", PURE_MODULES.join(", ")),
            false => "No modules are; use built-in functions and methods".to_owned(),
        };
        let objection = format!("ImportError: `{module:.80}` is not available. {advice}.");
        self.objection.get_or_insert(objection);
    }
}

impl Visitor<'_> for Vetter {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Import(import) => import.names.iter().for_each(|it| self.import(&it.name)),
            Stmt::ImportFrom(import) => match &import.module {
                Some(module) if import.level == 0 => self.import(module),
                _ => self.import("."),
            },
            _ => walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        walk_expr(self, expression);
        if let Expr::Attribute(attribute) = expression
            && let name = attribute.attr.as_str()
            && name.starts_with("__")
            && name.ends_with("__")
            && !PLAIN_DUNDERS.contains(&name)
        {
            let objection = format!("AttributeError: `{name:.80}` may not be used in the sandbox.");
            self.objection.get_or_insert(objection);
        }
    }
}
