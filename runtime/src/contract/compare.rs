//! The changes to one tool.

use super::change::ChangeKind::{Breaking, Compatible, Wording};
use super::change::{Changes, Recorder};
use super::entry::{Entry, FLAGS, joined};
use super::schemas::{self, Subject, Version};
use super::wording::rewording;
use crate::json::Json;
use crate::schema::canonical;

pub(super) fn added(new: &Entry, changes: &mut Changes) {
    changes.added_bytes += new.bytes_sent();
    let mut out = Recorder {
        tool: &new.name,
        list: &mut changes.list,
    };
    out.add(Compatible, "", "it is a new tool".to_owned());
}

/// `new` is the tool that the old one's name now reaches.
pub(super) fn tool(old: &Entry, new: Option<&Entry>, changes: &mut Changes) {
    if new == Some(old) {
        return;
    }
    changes.added_bytes += new.map_or(0, Entry::bytes_sent) - old.bytes_sent();
    let out = &mut Recorder {
        tool: &old.name,
        list: &mut changes.list,
    };
    let Some(new) = new else {
        out.add(Breaking, "", "it was removed".to_owned())
            .voids_approvals = true;
        return;
    };
    names(old, new, out);
    safeguards(old, new, out);
    asks(old, new, out);
    input(old, new, out);
    output(old, new, out);
    for key in ["title", "description", "question"] {
        if old.text(key) != new.text(key) {
            out.add(
                Wording,
                "",
                format!("its {key} {}", rewording(&old.text(key), &new.text(key))),
            );
        }
    }
}

/// The entries of one of `ours`'s lists that `theirs` lacks.
fn only_in<'a>(ours: &'a Entry, theirs: &Entry, key: &str) -> Vec<&'a str> {
    let (mut names, others) = (ours.list(key), theirs.list(key));
    names.retain(|name| !others.contains(name));
    names
}

fn names(old: &Entry, new: &Entry, out: &mut Recorder<'_>) {
    if old.name != new.name {
        out.add(
            Compatible,
            "",
            format!(
                "it is now called `{}`, and its old name is an alias",
                new.name
            ),
        );
    }
    for alias in only_in(old, new, "aliases")
        .into_iter()
        .filter(|it| *it != new.name)
    {
        out.add(Breaking, "", format!("it lost the alias `{alias}`"));
    }
    for alias in only_in(new, old, "aliases")
        .into_iter()
        .filter(|it| *it != old.name)
    {
        out.add(Compatible, "", format!("it gained the alias `{alias}`"));
    }
}

fn safeguards(old: &Entry, new: &Entry, out: &mut Recorder<'_>) {
    let (lost, gained) = (only_in(old, new, "flags"), only_in(new, old, "flags"));
    for flag in &FLAGS {
        let is_stricter = flag.name == "confirm_if" && gained.contains(&"confirm");
        if lost.contains(&flag.name) && !is_stricter {
            out.add(Breaking, "", format!("it lost `{}`", flag.name));
        } else if gained.contains(&flag.name) {
            let kind = if flag.breaks_when_gained {
                Breaking
            } else {
                Compatible
            };
            out.add(kind, "", format!("it gained `{}`", flag.name));
        }
    }
    let (before, after) = (old.text("grant"), new.text("grant"));
    if before != after && !before.is_empty() {
        out.add(
            Breaking,
            "",
            format!("it no longer needs the grant `{before}`"),
        );
    }
    if before != after && !after.is_empty() {
        out.add(Compatible, "", format!("it now needs the grant `{after}`"))
            .voids_approvals = true;
    }
    for plan in only_in(old, new, "plans") {
        out.add(Breaking, "", format!("it lost the plan `{plan}`"))
            .voids_approvals = true;
    }
    for plan in only_in(new, old, "plans") {
        out.add(Compatible, "", format!("it gained the plan `{plan}`"))
            .voids_approvals = true;
    }
}

fn find<'a>(entry: &'a Entry, map: &str, key: &str) -> Option<&'a Json> {
    entry.fields.get(map)?.get(key)
}

fn asks(old: &Entry, new: &Entry, out: &mut Recorder<'_>) {
    for (name, before) in old.map("asks") {
        let Some(after) = find(new, "asks", name) else {
            out.add(Breaking, "", format!("it no longer asks for `{name}`"))
                .voids_approvals = true;
            continue;
        };
        let [was, is] = [before, after].map(|ask| joined(ask.get("question")));
        if was != is {
            out.add(
                Wording,
                "",
                format!("its question for `{name}` {}", rewording(&was, &is)),
            );
        }
        if let (Some(before), Some(after)) = (before.get("form"), after.get("form")) {
            let [before, after] = [before, after].map(|schema| Version {
                schema,
                typed: true,
            });
            schemas::compare(Subject::Answer(name), before, after, out);
        }
    }
    for (name, _) in new.map("asks") {
        if find(old, "asks", name).is_none() {
            out.add(Compatible, "", format!("it now asks for `{name}`"))
                .voids_approvals = true;
        }
    }
}

fn input(old: &Entry, new: &Entry, out: &mut Recorder<'_>) {
    let declares = |entry: &Entry, name| {
        find(entry, "input", "properties").is_some_and(|it| it.get(name).is_some())
    };
    // A renamed parameter that keeps its old name as an alias is compared under that name.
    let mut schema = new.input().clone();
    let mut renames = Vec::new();
    for (alias, name) in new.map("parameter_aliases") {
        let name = name.as_str().unwrap_or_default();
        if declares(old, alias)
            && !declares(old, name)
            && !renames.iter().any(|(_, it)| *it == name)
        {
            rename(&mut schema, name, alias);
            renames.push((alias.as_str(), name));
            out.add(
                Compatible,
                alias,
                format!("`{alias}` is now called `{name}`, and its old name is an alias"),
            )
            .voids_approvals = true;
        } else if find(old, "parameter_aliases", alias).is_none() {
            out.add(
                Compatible,
                name,
                format!("`{name}` gained the alias `{alias}`"),
            );
        }
    }
    for (alias, name) in old.map("parameter_aliases") {
        let name = name.as_str().unwrap_or_default();
        let now = renames
            .iter()
            .find(|(was, _)| *was == name)
            .map_or(name, |(_, now)| now);
        let is_promoted = renames.contains(&(name, alias));
        if !is_promoted && find(new, "parameter_aliases", alias).and_then(Json::as_str) != Some(now)
        {
            out.add(Breaking, name, format!("`{name}` lost the alias `{alias}`"));
        }
    }

    let before = Version {
        schema: old.input(),
        typed: old.is_typed(),
    };
    schemas::compare(
        Subject::Input,
        before,
        Version {
            schema: &schema,
            typed: new.is_typed(),
        },
        out,
    );

    // An approval is for the arguments with their defaults filled in.
    let default = |entry, name| {
        Some(canonical(
            find(entry, "input", "properties")?
                .get(name)?
                .get("default")?,
        ))
    };
    let is_renamed = |name: &str| {
        renames
            .iter()
            .any(|(was, now)| *was == name || *now == name)
    };
    let filled = old.list("defaults");
    for name in new
        .list("defaults")
        .into_iter()
        .filter(|name| !is_renamed(name))
    {
        if !filled.contains(&name) || default(old, name) != default(new, name) {
            let sentence = format!("a call without `{name}` gets a new default");
            out.add(Compatible, name, sentence).voids_approvals = true;
        }
    }
    for name in only_in(old, new, "defaults") {
        if declares(new, name) {
            out.add(Compatible, name, format!("`{name}` is no longer filled in"))
                .voids_approvals = true;
        }
    }
}

fn rename(schema: &mut Json, from: &str, to: &str) {
    for (keyword, value) in schema.as_object_mut().into_iter().flat_map(|it| &mut it.0) {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(properties)) => properties
                .0
                .iter_mut()
                .filter(|(name, _)| name == from)
                .for_each(|(name, _)| to.clone_into(name)),
            ("required", Json::Array(names)) => names
                .iter_mut()
                .filter(|name| name.as_str() == Some(from))
                .for_each(|name| *name = to.into()),
            _ => {}
        }
    }
}

fn output(old: &Entry, new: &Entry, out: &mut Recorder<'_>) {
    let [before, after] = [old, new].map(|entry| {
        Some(Version {
            schema: entry.fields.get("output")?,
            typed: entry.is_typed(),
        })
    });
    match (before, after) {
        (Some(before), Some(after)) => schemas::compare(Subject::Output, before, after, out),
        (Some(_), None) => {
            _ = out.add(
                Breaking,
                "<output>",
                "its result no longer has a schema".to_owned(),
            )
        }
        (None, Some(_)) => {
            _ = out.add(
                Compatible,
                "<output>",
                "its result now has a schema".to_owned(),
            )
        }
        (None, None) => {}
    }
}
