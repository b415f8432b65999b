//! What an expression in an attribute refers to: a plan, `confirm_if` or `visible_if`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident};

use crate::item::starts_with;

#[derive(Clone)]
pub(crate) struct Expression(pub(crate) Expr);

/// What the syntax tree shows for certain. It does not see into macros.
#[derive(Default)]
pub(crate) struct Survey {
    /// The variables that are read, and that the expression does not declare itself.
    pub(super) variables: Vec<Ident>,
    /// The first `.await` that is not in a closure or an `async` block, and the same for `?`.
    pub(super) waits: Option<Span>,
    pub(super) fails: Option<Span>,
    declared: Vec<Ident>,
}

impl Expression {
    /// Whether this variable may be used, macros and their format strings included.
    pub(crate) fn may_use(&self, variable: &Ident) -> bool {
        may_use(self.0.to_token_stream(), &variable.unraw().to_string())
    }

    pub(crate) fn may_wait(&self) -> bool {
        crate::item::mentions(self.0.to_token_stream(), &|word| word == "await")
    }

    pub(super) fn survey(&self) -> Survey {
        let mut survey = Survey::default();
        survey.visit_expr_mut(&mut self.0.clone());
        survey
            .variables
            .retain(|variable| !survey.declared.contains(variable));
        survey
    }
}

fn may_use(tokens: TokenStream, name: &str) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Group(group) => may_use(group.stream(), name),
        TokenTree::Literal(text) => formats(&text.to_string(), name),
        TokenTree::Ident(ident) => {
            let follows = |mark: &str| {
                index
                    .checked_sub(mark.len())
                    .is_some_and(|start| starts_with(&tokens[start..], mark))
            };
            let is_member = follows(".") && !follows("..");
            let is_in_path = follows("::") || starts_with(&tokens[index + 1..], "::");
            ident.unraw() == name && !is_member && !is_in_path
        }
        TokenTree::Punct(_) => false,
    })
}

/// Whether a format string captures `name`, as a value or as a width.
fn formats(text: &str, name: &str) -> bool {
    [
        format!("{{{name}}}"),
        format!("{{{name}:"),
        format!("{name}$"),
    ]
    .iter()
    .any(|capture| text.contains(capture))
}

impl VisitMut for Survey {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(path) => self.variables.extend(path.path.get_ident().cloned()),
            // A function may have the name of a parameter, as in `#[plan(quote(order))] quote`.
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                call.args.iter_mut().for_each(|it| self.visit_expr_mut(it));
                return;
            }
            Expr::Await(wait) => _ = self.waits.get_or_insert(wait.await_token.span),
            Expr::Try(attempt) => _ = self.fails.get_or_insert(attempt.question_token.span),
            Expr::Closure(_) | Expr::Async(_) => {
                let outside = (self.waits, self.fails);
                visit_mut::visit_expr_mut(self, expr);
                (self.waits, self.fails) = outside;
                return;
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        self.declared.push(binding.ident.clone());
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    use super::*;

    #[test]
    fn tells_a_variable_from_a_member_and_a_path() {
        let uses = |expr: Expr| Expression(expr).may_use(&parse_quote!(n));
        assert!(uses(parse_quote!(0..n)));
        assert!(uses(parse_quote!(Page { size: n })));
        assert!(uses(parse_quote!(vec![r#n])));
        assert!(uses(parse_quote!(format!("{n:?}"))));
        assert!(!uses(parse_quote!(shop.n(m.n))));
        assert!(!uses(parse_quote!(n::price(m::n))));
        assert!(!uses(parse_quote!(format!("n {name}"))));
    }
}
