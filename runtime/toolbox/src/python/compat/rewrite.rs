//! Turns the syntax that monty gets wrong, or lacks, into calls of the prelude.

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor};
use ruff_python_ast::{
    Comprehension, ExceptHandler, Expr, ExprAttribute, ExprCall, InterpolatedElement,
    InterpolatedStringElement, Operator, Stmt, StmtAugAssign, UnaryOp,
};
use ruff_text_size::{Ranged, TextRange, TextSize};
use serde_json::Value;

use super::{Program, REPLACED_MODULES, prelude, replaced_methods};

/// These read a generator to its end at once, so it can stay the list that monty makes of it. That is
/// faster, and it can call tools.
const CONSUMERS: &str = "Counter dict frozenset join list max min set sorted sum tuple";

/// Methods of built-in types, which monty has only where they are called.
const METHODS: &str = "add append appendleft capitalize clear copy count date decode difference \
    discard encode endswith extend find get group groupdict groups hex index insert intersection \
    isascii isdecimal isdigit isdisjoint isidentifier islower isnumeric isoweekday isspace issubset \
    issuperset istitle isupper items join keys ljust lower lstrip most_common partition pop popleft \
    remove removeprefix removesuffix replace reverse rfind rjust rpartition rsplit rstrip setdefault \
    sort split startswith strip swapcase timestamp title total total_seconds union update upper \
    values weekday zfill";

/// The program for a script. Its value is the `repr` of the last expression, since outside the
/// interpreter a value has lost its own `__repr__`.
pub(in crate::python) fn rewrite<'a>(
    script: &'a str,
    body: &[Stmt],
) -> Result<Program<'a>, String> {
    let mut program = Program::new(script);
    program.hide(&prelude());
    let mut rewriter = Rewriter {
        script,
        program,
        copied: TextSize::default(),
        origin: TextRange::default(),
        replaced_methods: replaced_methods(),
        objection: None,
    };
    let last = body.last().filter(|last| last.is_expr_stmt());
    rewriter.visit_body(&body[..body.len() - usize::from(last.is_some())]);
    if let Some(last) = last {
        rewriter.copy_to(last.start());
        rewriter.program.hide("_last_value_ = ");
        rewriter.visit_stmt(last);
    }
    rewriter.copy_to(TextSize::of(script));
    if last.is_some() {
        (rewriter.program).hide("\n\nNone if _last_value_ is None else f'{_last_value_!r}'");
    }
    rewriter.objection.map_or(Ok(rewriter.program), Err)
}

struct Rewriter<'a> {
    script: &'a str,
    program: Program<'a>,
    /// How much of the script has been dealt with.
    copied: TextSize,
    /// The node that is being replaced.
    origin: TextRange,
    replaced_methods: Vec<&'static str>,
    objection: Option<String>,
}

impl Rewriter<'_> {
    fn copy_to(&mut self, end: TextSize) {
        self.program.copy(self.copied.to_usize()..end.to_usize());
        self.copied = end;
    }

    fn replace(&mut self, node: impl Ranged, write: impl FnOnce(&mut Self)) {
        self.copy_to(node.start());
        let outer = std::mem::replace(&mut self.origin, node.range());
        write(self);
        (self.copied, self.origin) = (node.end(), outer);
    }

    fn text(&mut self, text: &str) {
        self.program.substitute(text, self.origin.into());
    }

    /// Writes the template, with the next of `parts` in parentheses for each `$`.
    fn write(&mut self, template: &str, parts: &[&Expr]) {
        let mut parts = parts.iter();
        for text in template.split('$') {
            self.text(text);
            if let Some(part) = parts.next() {
                self.text("(");
                self.copied = part.start();
                self.visit_expr(part);
                self.copy_to(part.end());
                self.text(")");
            }
        }
    }

    /// Replaces an expression. The parentheses keep it apart from a keyword, as in `return(a)/b`.
    fn call(&mut self, node: impl Ranged, template: &str, parts: &[&Expr]) {
        self.replace(node, |this| this.write(&format!("({template})"), parts));
    }

    /// Visits an operand of `+`, `-` or `*`, which monty may not take as it is.
    fn operand(&mut self, operand: &Expr, is_doubtful: bool) {
        let is_not = matches!(operand, Expr::UnaryOp(unary) if unary.op == UnaryOp::Not);
        if !(is_doubtful
            || is_not
            || operand.is_compare_expr()
            || operand.is_boolean_literal_expr())
        {
            return self.visit_expr(operand);
        }
        self.call(operand, "_operand_($)", &[operand]);
    }

    fn generator(&mut self, element: &Expr, clauses: &[Comprehension]) {
        let [clause, inner @ ..] = clauses else {
            return self.write("$", &[element]);
        };
        let (opening, closing) = match inner {
            [] => ("[", "])"),
            _ => ("_generator_([", "], lambda _item_: _item_))"),
        };
        self.write(
            &format!("_generator_($, lambda _item_: {opening}"),
            &[&clause.iter],
        );
        self.generator(element, inner);
        self.write(" for $ in [_item_]", &[&clause.target]);
        clause
            .ifs
            .iter()
            .for_each(|test| self.write(" if $", &[test]));
        self.text(closing);
    }

    fn method(&mut self, attribute: &ExprAttribute) {
        let name = &attribute.attr;
        // Most of monty's methods refuse even an empty `**`.
        let call = format!(
            "lambda _self_, /, *_rest_, **_named_: \
             _self_.{name}(*_rest_, **_named_) if _named_ else _self_.{name}(*_rest_)"
        );
        self.call(
            attribute,
            &format!("_method_($, '{name}', {call})"),
            &[&attribute.value],
        );
    }

    fn visit_call(&mut self, call: &ExprCall) {
        let name = match &*call.func {
            Expr::Attribute(attribute) => attribute.attr.as_str(),
            Expr::Name(name) => name.id.as_str(),
            _ => "",
        };
        match &*call.func {
            function if matches!(name, "float" | "timedelta") => {
                let opening = call.arguments.start() + TextSize::of('(');
                let head = TextRange::new(call.start(), opening);
                self.replace(head, |this| {
                    this.origin = call.range();
                    this.write("(_construct_)($, ", &[function]);
                });
            }
            Expr::Attribute(attribute)
                if !self.replaced_methods.contains(&name) && !is_type(&attribute.value) =>
            {
                self.visit_expr(&attribute.value);
            }
            function => self.visit_expr(function),
        }
        match &*call.arguments.args {
            [generator @ Expr::Generator(_)] if has(CONSUMERS, name) => {
                source_order::walk_expr(self, generator);
                call.arguments
                    .keywords
                    .iter()
                    .for_each(|it| self.visit_keyword(it));
            }
            _ => self.visit_arguments(&call.arguments),
        }
    }

    /// What stands between the brackets of a subscript.
    fn key(&mut self, key: &Expr) {
        let Expr::Slice(slice) = key else {
            return self.write("$", &[key]);
        };
        self.text("_slice_(");
        for bound in [&slice.lower, &slice.upper, &slice.step] {
            match bound {
                Some(bound) => self.write("$, ", &[bound]),
                None => self.text("None, "),
            }
        }
        self.text(")");
    }

    /// Assigns one of our variables.
    fn assign(&mut self, target: &Expr, variable: &str) {
        match target {
            Expr::Subscript(subscript) if subscript.slice.is_slice_expr() => {
                self.write(
                    &format!("; _assign_slice_({variable}, $, "),
                    &[&subscript.value],
                );
                self.key(&subscript.slice);
                self.text(")");
            }
            _ => self.write(&format!("; $ = {variable}"), &[target]),
        }
    }

    fn augmented(&mut self, statement: &StmtAugAssign) {
        let place = match &*statement.target {
            Expr::Attribute(attribute) => {
                self.write("_object_ = $; ", &[&attribute.value]);
                format!("_object_.{}", attribute.attr)
            }
            Expr::Subscript(subscript) => {
                self.write("_object_ = $; _key_ = ", &[&subscript.value]);
                self.key(&subscript.slice);
                self.text("; ");
                "_object_[_key_]".to_owned()
            }
            name => self.script[name.range()].to_owned(),
        };
        let result = match function(statement.op) {
            Some(function) => format!("{function}({place}, $)"),
            None => format!("{place} {} _operand_($)", statement.op.as_str()),
        };
        let template = format!("{place} = _in_place_({place}, {result})");
        self.write(&template, &[&statement.value]);
    }

    fn formatted(&mut self, element: &InterpolatedElement) {
        let mut conversion = element.conversion.to_char();
        if let Some(debug) = &element.debug_text {
            self.text(&format!("{{{}}}", Value::from(debug.as_str())));
            if element.format_spec.is_none() {
                conversion.get_or_insert('r');
            }
        }
        match conversion {
            Some(letter) => self.write(
                &format!("{{_format_(f'{{$!{letter}}}', ''"),
                &[&element.expression],
            ),
            None => self.write("{_format_($, ''", &[&element.expression]),
        }
        for part in element.format_spec.iter().flat_map(|spec| &spec.elements) {
            match part {
                InterpolatedStringElement::Literal(text) => {
                    self.text(&format!(" {}", Value::from(&*text.value)));
                }
                InterpolatedStringElement::Interpolation(inner) => {
                    self.text(" f'");
                    self.formatted(inner);
                    self.text("'");
                }
            }
        }
        self.text(")}");
    }
}

impl SourceOrderVisitor<'_> for Rewriter<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        let is_replaced = |module: &str| REPLACED_MODULES.contains(&module);
        match statement {
            Stmt::Import(import) => self.replace(statement, |this| {
                for alias in &import.names {
                    let (module, name) =
                        (&alias.name, alias.asname.as_ref().unwrap_or(&alias.name));
                    if is_replaced(module) {
                        this.text(&format!("{name} = _import_('{module}'); "));
                    } else {
                        this.text(&format!("import {module} as {name}; "));
                    }
                }
                this.text("pass");
            }),
            Stmt::ImportFrom(import)
                if let Some(module) = import.module.as_ref().filter(|it| is_replaced(it))
                    && import.names.iter().all(|alias| &alias.name != "*") =>
            {
                self.replace(statement, |this| {
                    this.text(&format!("_object_ = _import_('{module}')"));
                    for alias in &import.names {
                        let name = alias.asname.as_ref().unwrap_or(&alias.name);
                        this.text(&format!("; {name} = _object_.{}", alias.name));
                    }
                });
            }
            Stmt::Delete(delete) if delete.targets.iter().all(Expr::is_subscript_expr) => {
                self.replace(statement, |this| {
                    for target in delete.targets.iter().filter_map(Expr::as_subscript_expr) {
                        this.write("_delete_($, ", &[&target.value]);
                        this.key(&target.slice);
                        this.text("); ");
                    }
                    this.text("pass");
                });
            }
            Stmt::Assign(assign) => match &assign.targets[..] {
                [target @ Expr::Subscript(subscript)] if subscript.slice.is_slice_expr() => {
                    self.replace(statement, |this| {
                        this.write("_object_ = $", &[&assign.value]);
                        this.assign(target, "_object_");
                    });
                }
                [Expr::Tuple(targets)]
                    if targets
                        .iter()
                        .any(|it| it.is_subscript_expr() || it.is_attribute_expr())
                        && !targets.iter().any(Expr::is_starred_expr) =>
                {
                    self.replace(statement, |this| {
                        let items: Vec<_> =
                            (0..targets.len()).map(|at| format!("_item{at}_")).collect();
                        this.write(&format!("{}, = $", items.join(", ")), &[&assign.value]);
                        for (target, item) in targets.iter().zip(&items) {
                            this.assign(target, item);
                        }
                    });
                }
                _ => source_order::walk_stmt(self, statement),
            },
            Stmt::AugAssign(assign) => match (assign.op, &*assign.value) {
                (Operator::Add, value) => {
                    self.visit_expr(&assign.target);
                    let is_doubtful =
                        matches!(value, Expr::BoolOp(_) | Expr::Call(_) | Expr::Generator(_));
                    self.operand(value, is_doubtful);
                }
                (Operator::Sub, Expr::NumberLiteral(_))
                | (Operator::Mod | Operator::LShift | Operator::RShift | Operator::MatMult, _) => {
                    source_order::walk_stmt(self, statement);
                }
                _ => self.replace(statement, |this| this.augmented(assign)),
            },
            // monty refuses `except*`, which our handlers would hide.
            Stmt::Try(attempt) if attempt.is_star => {}
            _ => source_order::walk_stmt(self, statement),
        }
    }

    /// A handler must not take what the interpreter lacks for an error in the script's data.
    fn visit_except_handler(&mut self, ExceptHandler::ExceptHandler(handler): &ExceptHandler) {
        let body = handler.body.first().map_or(handler.end(), Ranged::start);
        let line = self.script[..body.to_usize()]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        let (before, after) = match line.trim() {
            "" => (format!("\n{line}"), format!("\n{line}")),
            _ => (String::new(), "; ".to_owned()),
        };
        let name = handler.name.as_deref().unwrap_or("_error_");
        self.replace(TextRange::new(handler.start(), body), |this| {
            match &handler.type_ {
                Some(kinds) => this.write("except $", &[kinds]),
                None => this.text("except BaseException"),
            }
            this.text(&format!(" as {name}:{before}_caught_({name}){after}"));
        });
        self.visit_body(&handler.body);
    }

    /// Annotations are not evaluated.
    fn visit_annotation(&mut self, _: &Expr) {}

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Call(call) => self.visit_call(call),
            Expr::BinOp(binary) => match (function(binary.op), binary.op) {
                (Some(function), _) => {
                    self.call(
                        binary,
                        &format!("{function}($, $)"),
                        &[&binary.left, &binary.right],
                    );
                }
                (None, Operator::Add | Operator::Sub | Operator::Mult) => {
                    self.operand(&binary.left, false);
                    self.operand(&binary.right, false);
                }
                _ => source_order::walk_expr(self, expression),
            },
            Expr::Attribute(attribute)
                if attribute.ctx.is_load()
                    && (has(METHODS, &attribute.attr)
                        || self.replaced_methods.contains(&attribute.attr.as_str())) =>
            {
                self.method(attribute);
            }
            Expr::Generator(generator) if generator.generators.iter().all(|it| !it.is_async) => {
                if any_over_expr(expression, &Expr::is_named_expr) {
                    self.objection = Some(super::gaps::refusal(
                        "`:=` in a generator expression",
                        "Use a for loop or a list comprehension.",
                    ));
                }
                self.replace(generator, |this| {
                    this.text("(");
                    this.generator(&generator.elt, &generator.generators);
                    this.text(")");
                });
            }
            _ => source_order::walk_expr(self, expression),
        }
    }

    fn visit_interpolated_string_element(&mut self, element: &InterpolatedStringElement) {
        match element.as_interpolation() {
            Some(inner) if inner.debug_text.is_some() || inner.format_spec.is_some() => {
                self.replace(inner, |this| this.formatted(inner));
            }
            _ => source_order::walk_interpolated_string_element(self, element),
        }
    }
}

/// The prelude's version of an operator.
fn function(operator: Operator) -> Option<&'static str> {
    match operator {
        Operator::Div => Some("_divide_"),
        Operator::FloorDiv => Some("_floor_divide_"),
        Operator::Pow => Some("_power_"),
        Operator::BitOr => Some("_or_"),
        _ => None,
    }
}

/// Whether a method of this is unbound, as in `str.lower(text)`.
fn is_type(expression: &Expr) -> bool {
    matches!(expression, Expr::Name(name) if has("bytes dict list set str", &name.id))
}

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}
