//! What happens before a tool's body: in which order, and which parameters each step can see.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Ident, LitStr};

use super::expression::Expression;
use super::parameter::Maker;
use super::template::{Placeholder, Template};
use super::{Parameter, Receiver, Source, Tool};
use crate::errors::{Errors, suggest};

/// The steps, and the question for the approver. A number is a parameter's position.
#[derive(Default)]
pub(crate) struct Stages {
    pub(crate) steps: Vec<Step>,
    pub(crate) confirmation: Option<Template>,
    /// The placeholders that reach into a parameter, for rustc to check.
    pub(crate) shown: Vec<(usize, Placeholder)>,
    /// The parameters that a step uses, and that the body may therefore ignore.
    pub(crate) used: Vec<usize>,
}

pub(crate) enum Step {
    VisibleIf(Scoped),
    Plan(usize, Scoped),
    Ask(usize, Template),
    ConfirmIf(Scoped),
}

/// An expression, with the parameters to declare for it.
pub(crate) struct Scoped {
    pub(crate) expression: Expression,
    pub(crate) parameters: Vec<usize>,
    /// Those that it could see, and does not name.
    pub(crate) unused: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    VisibleIf,
    Plan(usize),
    ConfirmIf,
}

impl Stages {
    /// A step with a mistake is reported and left out.
    pub(super) fn of(tool: &Tool, errors: &mut Errors) -> Self {
        let mut stages = Self::default();
        for condition in &tool.options.visible_if {
            let scoped = stages.scope(tool, condition, Role::VisibleIf, errors);
            stages.steps.extend(scoped.map(Step::VisibleIf));
        }
        let inputs = inputs_in_order(&tool.parameters);
        for (made, &(position, maker)) in inputs.iter().enumerate() {
            let step = match maker {
                Maker::Plan(plan) => (stages.scope(tool, plan, Role::Plan(position), errors))
                    .map(|plan| Step::Plan(position, plan)),
                Maker::Question(text) => (stages.template(tool, text, &inputs[..made], errors))
                    .map(|question| Step::Ask(position, question)),
            };
            stages.steps.extend(step);
        }
        if let Some(condition) = &tool.options.confirm_if {
            let scoped = stages.scope(tool, condition, Role::ConfirmIf, errors);
            stages.steps.extend(scoped.map(Step::ConfirmIf));
        }
        if let Some(text) = &tool.options.question {
            stages.confirmation = stages.template(tool, text, &inputs, errors);
        }
        stages
    }

    fn scope(
        &mut self,
        tool: &Tool,
        expression: &Expression,
        role: Role,
        errors: &mut Errors,
    ) -> Option<Scoped> {
        let before = errors.len();
        let survey = expression.survey();
        match (role, survey.waits, survey.fails) {
            (Role::ConfirmIf, Some(wait), _) => errors.at(wait, "`confirm_if` cannot wait; work the value out in a `#[plan(..)]` parameter, and test that"),
            (Role::VisibleIf, Some(wait), _) => errors.at(wait, "`visible_if` is asked for every list and call, so it cannot wait; keep the answer in a `#[value]`, or check it in a guard"),
            (Role::VisibleIf, _, Some(failure)) => errors.at(failure, "`visible_if` has nobody to report an error to; turn it into `false`, as with `.is_ok_and(..)`"),
            _ => {}
        }
        for variable in &survey.variables {
            if variable == "self" && tool.receiver == Receiver::None {
                errors.on(variable, format!("`{}` takes no `self`; add `&self` to a toolset's method, or use a `#[state]` parameter", tool.ident.unraw()));
            }
        }

        let (mut parameters, mut unused) = (Vec::new(), Vec::new());
        for (position, parameter) in tool.parameters.iter().enumerate() {
            let Some(name) = &parameter.ident else {
                continue;
            };
            let unseen = why_unseen(role, position, &parameter.source, name);
            if !expression.may_use(name) {
                unused.extend(unseen.is_none().then_some(position));
                continue;
            }
            self.used.push(position);
            let certain = survey
                .variables
                .iter()
                .find(|it| it.unraw() == name.unraw());
            match (unseen, certain) {
                (None, _) => parameters.push(position),
                (Some(reason), Some(variable)) => errors.on(variable, reason),
                (Some(_), None) => {}
            }
        }
        (errors.len() == before).then(|| Scoped {
            expression: expression.clone(),
            parameters,
            unused,
        })
    }

    /// `made` are the plans and answers that exist when the question is asked.
    fn template(
        &mut self,
        tool: &Tool,
        text: &LitStr,
        made: &[(usize, &Maker)],
        errors: &mut Errors,
    ) -> Option<Template> {
        let arguments = tool
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, it)| matches!(it.source, Source::Model(_)));
        let positions = arguments
            .map(|(position, _)| position)
            .chain(made.iter().map(|(position, _)| *position));
        let known: Vec<_> = positions
            .filter_map(|at| Some((tool.parameters[at].key()?, at)))
            .collect();
        let find = |name: &str| {
            known
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, at)| *at)
        };

        let template = Template::parse(text, |name| find(name).is_some(), errors)?;
        let before = errors.len();
        for placeholder in &template.placeholders {
            let root = &*placeholder.root;
            if let Some(position) = find(root) {
                if tool
                    .parameters
                    .iter()
                    .any(|it| matches!(it.source, Source::Input(_)))
                {
                    self.used.push(position);
                }
                if !placeholder.fields.is_empty() {
                    self.shown.push((position, placeholder.clone()));
                }
            } else if !["tool", "arguments"].contains(&&*placeholder.written) {
                let names: Vec<_> = known.iter().map(|(key, _)| key).collect();
                report_unknown(tool, root, &names, template.span, errors);
            }
        }
        (errors.len() == before).then_some(template)
    }
}

/// Plans go first, so that nobody is asked about a call whose plan fails. One that needs an answer,
/// itself or through another plan, follows the last question that it needs.
fn inputs_in_order(parameters: &[Parameter]) -> Vec<(usize, &Maker)> {
    let mut inputs: Vec<(Option<usize>, usize, &Maker)> = Vec::new();
    for (position, parameter) in parameters.iter().enumerate() {
        let Source::Input(input) = &parameter.source else {
            continue;
        };
        let question = match &input.maker {
            Maker::Question(_) => Some(position),
            Maker::Plan(plan) => inputs
                .iter()
                .filter(|(_, earlier, _)| {
                    parameters[*earlier]
                        .ident
                        .as_ref()
                        .is_some_and(|it| plan.may_use(it))
                })
                .filter_map(|(question, ..)| *question)
                .max(),
        };
        inputs.push((question, position, &input.maker));
    }
    inputs.sort_by_key(|(question, ..)| *question);
    inputs
        .into_iter()
        .map(|(_, position, maker)| (position, maker))
        .collect()
}

fn why_unseen(role: Role, position: usize, source: &Source, name: &Ident) -> Option<String> {
    Some(match (role, source) {
        (Role::Plan(own), _) if position == own => format!("this plan is what makes `{name}`, so it cannot use it"),
        (Role::Plan(own), Source::Input(_)) if position > own => {
            format!("a plan sees only the plans and answers before it; move `{name}` up")
        }
        (Role::ConfirmIf, Source::Context) => {
            "`confirm_if` cannot see the context; put what it needs in a `#[value]` or a `#[plan(..)]` parameter".to_owned()
        }
        (Role::VisibleIf, Source::Model(_) | Source::Input(_) | Source::Context) => format!(
            "`visible_if` is asked before there is a call, so it cannot see `{name}`; it sees `#[value]` and `#[state]` parameters, and `self`"
        ),
        _ => return None,
    })
}

fn report_unknown(
    tool: &Tool,
    name: &str,
    known: &[impl AsRef<str>],
    span: Span,
    errors: &mut Errors,
) {
    let parameter = tool
        .parameters
        .iter()
        .find(|it| it.ident.as_ref().is_some_and(|it| it.unraw() == name));
    let message = match parameter.map(|it| &it.source) {
        Some(Source::Input(_)) => format!(
            "`{{{name}}}` is not known yet when this is asked; a question can show arguments, plans that need no later answer, and earlier answers"
        ),
        _ if tool.has_unseen_keys() || !tool.is_callable => return,
        Some(Source::Context | Source::State | Source::Value) => format!(
            "a question shows arguments, plans and answers, and `{{{name}}}` is none of them; put what it should show in a `#[plan(..)]` parameter"
        ),
        _ => format!(
            "`{{{name}}}` is not an argument of this tool; {}",
            suggest(name, known, "arguments")
        ),
    };
    errors.at(span, message);
}
