//! The changes to one schema, each with its class and its sentence.

use super::change::ChangeKind::{Breaking, Compatible, Wording};
use super::change::Recorder;
use super::demand::Demand;
use super::same::Sameness;
use super::shape::Compiled;
use super::subset::{self, Gap};
use super::wording;
use crate::json::Json;
use crate::printable::Clipped;
use crate::schema::{Kinds, NULL_KEYWORD, Normalized, canonical};

/// What a schema describes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject<'a> {
    Input,
    Output,
    /// The answer to the question of this name.
    Answer(&'a str),
}

/// A schema before or after.
#[derive(Clone, Copy)]
pub(super) struct Version<'a> {
    pub(super) schema: &'a Json,
    pub(super) typed: bool,
}

impl Subject<'_> {
    /// The path of a change, and what its sentence calls the place.
    fn locate(self, steps: &str) -> (String, String) {
        let path = match self {
            Self::Input => steps.strip_prefix('.').unwrap_or(steps).to_owned(),
            Self::Output => format!("<output>{steps}"),
            Self::Answer(name) => format!("<{name}>{steps}"),
        };
        let noun = if path.is_empty() {
            "its input".to_owned()
        } else {
            format!("`{path}`")
        };
        (path, noun)
    }
}

pub(super) fn compare(
    subject: Subject<'_>,
    old: Version<'_>,
    new: Version<'_>,
    out: &mut Recorder<'_>,
) {
    if old.typed == new.typed && canonical(old.schema) == canonical(new.schema) {
        return;
    }
    let [before, after] = [old, new].map(|it| Normalized::new(it.schema, it.typed));
    let is_output = subject == Subject::Output;
    let (before, after) = ((&before, old.typed), (&after, new.typed));
    // Callers send what the old input schema allowed, and get what the new output schema allows.
    let (sender, receiver) = if is_output {
        (after, before)
    } else {
        (before, after)
    };
    let (breaking, is_same) = gaps(subject, sender, receiver);
    let (mut compatible, _) = gaps(subject, receiver, sender);
    compatible.retain(|gap| gap.demand != Demand::Unknown);

    let (path, noun) = subject.locate("");
    let first = out.list.len();
    if !is_same && breaking.is_empty() && compatible.is_empty() {
        out.add(
            Compatible,
            &path,
            format!("the schema of {noun} has changed, and nothing that relied on it fails"),
        );
    }
    for gap in breaking {
        let (path, mut sentence) = in_words(subject, &gap, !is_output);
        if gap.example.is_none() {
            sentence += "; what that breaks could not be decided, so it counts as breaking";
        }
        let change = out.add(Breaking, &path, sentence);
        change.example = gap.example.map(|it| it.to_string());
        change.voids_approvals = !is_output;
    }
    for gap in compatible {
        let (path, sentence) = in_words(subject, &gap, is_output);
        out.add(Compatible, &path, sentence);
    }
    for (steps, keyword, how) in wording::differences(before.0, after.0) {
        let (path, noun) = subject.locate(&steps);
        let sentence = format!("the {} of {noun} {how}", Clipped(keyword, 80));
        match keyword {
            NULL_KEYWORD if !is_output => {
                let sentence = format!("`null` for {noun} has another meaning");
                out.add(Breaking, &path, sentence).voids_approvals = true;
            }
            // A Rust type's default is what a call gets. A foreign schema's only describes.
            "default" if !is_output && new.typed => _ = out.add(Compatible, &path, sentence),
            _ => _ = out.add(Wording, &path, sentence),
        }
    }
    if out.list.len() == first {
        out.add(
            Wording,
            &path,
            format!("the schema of {noun} is written another way"),
        );
    }
}

/// Where the receiver refuses what the sender allows, and whether the two assert the same.
fn gaps(
    subject: Subject<'_>,
    sender: (&Normalized<'_>, bool),
    receiver: (&Normalized<'_>, bool),
) -> (Vec<Gap>, bool) {
    let is_static = sender.0.dynamic.is_none() && receiver.0.dynamic.is_none();
    let (true, Ok(given), Ok(wanted)) = (
        is_static,
        Compiled::new(sender.0, sender.1),
        Compiled::new(receiver.0, receiver.1),
    ) else {
        return (vec![Gap::new(Demand::Unknown, None)], false);
    };
    let wanted = if subject == Subject::Output {
        wanted.opened()
    } else {
        wanted
    };
    let kinds = if subject == Subject::Input {
        Kinds::OBJECT
    } else {
        Kinds::ALL
    };
    let is_same = Sameness::new(&given, &wanted).schemas(sender.0.root(), receiver.0.root());
    (subset::gaps(&given, &wanted, kinds), is_same)
}

fn in_words(subject: Subject<'_>, gap: &Gap, is_new: bool) -> (String, String) {
    let (path, noun) = subject.locate(&gap.path);
    let variant = gap
        .variant
        .as_ref()
        .map(|tag| format!("where {}, ", Clipped(tag, 80)));
    (
        path,
        format!(
            "{}{noun} {}",
            variant.unwrap_or_default(),
            Clipped(&gap.demand.in_words(is_new), 400)
        ),
    )
}
