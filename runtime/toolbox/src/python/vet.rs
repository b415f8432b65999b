//! What is refused before a script runs.
//!
//! This gives a model an early and plain answer. It is not the sandbox: the interpreter has no way out
//! but to ask us.

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};

use super::compat::gaps;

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

/// The special methods that monty calls. It would pass over any other without a word.
const CALLED_DUNDERS: &str = "contains enter eq exit hash index init iter next repr str";

/// The first reason not to run the script.
pub(super) fn check(body: &[Stmt], imports: bool) -> Result<(), String> {
    let mut vetter = Vetter {
        imports,
        objection: None,
    };
    vetter.visit_body(body);
    vetter.objection.map_or(Ok(()), Err)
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

    fn member(&mut self, member: &Stmt) {
        let name = match member {
            Stmt::FunctionDef(function) => function.name.as_str(),
            Stmt::Assign(assign) if let [Expr::Name(name)] = &assign.targets[..] => &name.id,
            _ => return,
        };
        if let Some(word) = name.strip_prefix("__").and_then(|it| it.strip_suffix("__"))
            && word != "slots"
            && !CALLED_DUNDERS.split(' ').any(|it| it == word)
        {
            let what = format!("`{name:.80}` in classes");
            let objection = gaps::refusal(&what, "Write an ordinary method, and call it by name.");
            self.objection.get_or_insert(objection);
        }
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
            Stmt::ClassDef(class) => {
                class.body.iter().for_each(|member| self.member(member));
                walk_stmt(self, statement);
            }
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
