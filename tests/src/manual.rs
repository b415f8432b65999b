//! The manual's links work in the repository and on docs.rs, and all its Rust is compiled.
//!
//! A page defines each link at its foot, with a relative path. The module that includes it defines the
//! same label first, for rustdoc, which checks that the item exists but not that the heading does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Ids that rustdoc keeps for itself, so that such a heading gets another.
const RUSTDOC_IDS: [&str; 6] = ["fields", "help", "layout", "search", "settings", "variants"];

/// Targets by label.
type Definitions = BTreeMap<String, String>;

#[derive(Default)]
struct Page {
    anchors: Vec<String>,
    /// The targets of `[text](target)`.
    inline: Vec<String>,
    /// The labels of `[text][label]` and of ``[`Label`]``.
    labels: Vec<String>,
    definitions: Definitions,
    /// What follows each opening fence.
    languages: Vec<String>,
}

impl Page {
    fn parse(text: &str) -> Self {
        let (mut page, mut in_block) = (Self::default(), false);
        for line in text.lines() {
            if let Some(language) = line.trim_start().strip_prefix("```") {
                in_block = !in_block;
                page.languages.extend(in_block.then(|| language.to_owned()));
            } else if in_block {
                continue;
            } else if let Some(heading) = line.strip_prefix('#') {
                page.anchors.push(anchor(heading.trim_start_matches('#')));
            } else if let Some((label, target)) = definition(line) {
                page.definitions.insert(label, target);
            } else {
                page.add_links(line);
            }
        }
        page
    }

    fn add_links(&mut self, line: &str) {
        let until = |rest: &str, end| rest.split(end).next().unwrap().to_owned();
        let (mut in_code, mut start) = (None, 0);
        for (at, character) in line.char_indices() {
            let rest = &line[at..];
            match character {
                '`' if !line[..at].ends_with('`') => {
                    let ticks = rest.len() - rest.trim_start_matches('`').len();
                    in_code = match in_code {
                        Some(open) => (open != ticks).then_some(open),
                        None => Some(ticks),
                    };
                }
                _ if in_code.is_some() => {}
                '[' => start = at + 1,
                ']' if rest.starts_with("](") => self.inline.push(until(&rest[2..], ')')),
                ']' if rest.starts_with("][") => self.labels.push(until(&rest[2..], ']')),
                ']' if line[start..].starts_with('`') => self.labels.push(line[start..at].into()),
                _ => {}
            }
        }
    }
}

fn anchor(heading: &str) -> String {
    let words = heading.trim().to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

fn definition(line: &str) -> Option<(String, String)> {
    let (label, target) = line.strip_prefix('[')?.split_once("]: ")?;
    (!target.contains(' ')).then(|| (label.to_owned(), target.to_owned()))
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files(extension: &str) -> Vec<(PathBuf, String)> {
    let mut pending =
        Vec::from(["README.md", "docs", "examples", "runtime"].map(|it| root().join(it)));
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() && !path.ends_with("target") && !path.ends_with("node_modules") {
            pending.extend(fs::read_dir(path).unwrap().map(|it| it.unwrap().path()));
        } else if path.extension().is_some_and(|own| own == extension) {
            let text = fs::read_to_string(&path).unwrap();
            found.push((path.canonicalize().unwrap(), text));
        }
    }
    found
}

/// The README and all that is in a folder `docs`.
fn pages() -> BTreeMap<PathBuf, Page> {
    let is_page =
        |path: &Path| path.ends_with("README.md") || path.parent().unwrap().ends_with("docs");
    let pages = files("md").into_iter().filter(|(path, _)| is_page(path));
    pages
        .map(|(path, text)| (path, Page::parse(&text)))
        .collect()
}

/// The module that shows a page on docs.rs.
struct Module {
    /// `None` for a crate's root.
    name: Option<String>,
    definitions: Definitions,
    is_tested: bool,
}

/// By the path of the page.
fn modules() -> BTreeMap<PathBuf, Module> {
    let mut modules = BTreeMap::new();
    for (path, text) in files("rs") {
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        for (at, line) in lines.iter().enumerate() {
            let Some((opening, page)) = line.split_once("[doc = include_str!(\"") else {
                continue;
            };
            let page = path.with_file_name(page.split('"').next().unwrap());
            let (Ok(page), "#" | "#!") = (page.canonicalize(), opening) else {
                continue;
            };
            let above = lines[..at].iter().rev();
            let above = above.map_while(|it| it.strip_prefix("///").or(it.strip_prefix("//!")));
            let mut below = lines[at..].iter();
            let name = if opening == "#" {
                let item = below.clone().find(|it| !it.starts_with('#')).unwrap();
                item.split([' ', ';']).skip_while(|it| *it != "mod").nth(1)
            } else {
                let parts = path.iter().rev().map(|it| it.to_str().unwrap());
                let mut names = parts.map(|it| it.trim_end_matches(".rs"));
                names.find(|it| *it != "mod").filter(|it| *it != "lib")
            };
            let module = Module {
                name: name.map(String::from),
                definitions: above.filter_map(|it| definition(it.trim())).collect(),
                is_tested: below.nth(1) != Some(&"#[cfg(not(doctest))]"),
            };
            modules.insert(page, module);
        }
    }
    modules
}

fn is_external(target: &str) -> bool {
    target.starts_with("https://") || target.starts_with("http://")
}

/// The file that `target` leads to from `page`, if it exists, and the anchor.
fn follow<'a>(page: &Path, target: &'a str) -> (Option<PathBuf>, &'a str) {
    match target.split_once('#').unwrap_or((target, "")) {
        ("", anchor) => (Some(page.to_owned()), anchor),
        (file, anchor) => (page.with_file_name(file).canonicalize().ok(), anchor),
    }
}

/// Gives `check` each page, and fails with every fault that it reports.
fn each_page(check: impl Fn(&Path, &Page, &mut dyn FnMut(String))) {
    let (pages, mut faults) = (pages(), Vec::new());
    assert!(pages.len() > 30, "the pages have moved");
    for (path, page) in &pages {
        check(path, page, &mut |fault| {
            faults.push(format!("{}: {fault}", path.display()))
        });
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_page_is_read_as_markdown_is() {
    let page = Page::parse(concat!(
        "## The `Store`, again\n",
        "[a](b.md#c), `[x](y)`, ``[`Z`]``, [`D`], [`#[e]`][f]\n",
        "```text\n[g](h)\n```\n",
        "[f]: i.md\n",
    ));
    assert_eq!(page.anchors, ["the-store-again"]);
    assert_eq!(page.inline, ["b.md#c"]);
    assert_eq!(page.labels, ["`D`", "f"]);
    assert_eq!(page.languages, ["text"]);
    assert_eq!(page.definitions["f"], "i.md");
}

#[test]
fn links_work_in_the_repository() {
    let pages = pages();
    each_page(|path, page, report| {
        for label in &page.labels {
            if !page.definitions.contains_key(label) {
                report(format!("[{label}] is not defined at the foot"));
            }
        }
        let targets = page.inline.iter().chain(page.definitions.values());
        for target in targets.filter(|it| !is_external(it)) {
            let (file, anchor) = follow(path, target);
            let has_anchor = |page: &Page| page.anchors.iter().any(|it| it == anchor);
            if !file.is_some_and(|it| anchor.is_empty() || pages.get(&it).is_some_and(has_anchor)) {
                report(format!("{target} leads nowhere"));
            }
        }
    });
}

#[test]
fn links_work_on_docs_rs() {
    let modules = modules();
    each_page(|path, page, report| {
        let Some(module) = modules.get(path) else {
            return;
        };
        for target in page.inline.iter().filter(|it| !is_external(it)) {
            if target
                .strip_prefix('#')
                .is_none_or(|it| RUSTDOC_IDS.contains(&it))
            {
                report(format!("({target}) works only in the repository"));
            }
        }
        for (label, target) in page.definitions.iter().filter(|it| !is_external(it.1)) {
            let Some(own) = module.definitions.get(label) else {
                report(format!("its module does not define [{label}]"));
                continue;
            };
            let (file, anchor) = follow(path, target);
            let Some(other) = file.and_then(|it| modules.get(&it)) else {
                continue;
            };
            let (item, own_anchor) = own.split_once('#').unwrap_or((own, ""));
            let item = item.trim_end_matches("index.html").trim_end_matches('/');
            let is_same = other.name.as_ref().is_none_or(|name| item.ends_with(name));
            if !is_same || own_anchor != anchor || RUSTDOC_IDS.contains(&anchor) {
                report(format!(
                    "[{label}] is {target}, which {own} does not lead to"
                ));
            }
        }
    });
}

#[test]
fn each_page_of_a_crate_is_in_its_docs_and_its_rust_is_compiled() {
    let (modules, crates) = (modules(), root().join("runtime").canonicalize().unwrap());
    each_page(|path, page, report| {
        if !path.starts_with(&crates) || path.ends_with("README.md") {
            return;
        }
        if !modules.get(path).is_some_and(|module| module.is_tested) {
            report("no module includes it in doctests".into());
        }
        for language in &page.languages {
            if language.is_empty() || language.contains("ignore") {
                report(format!("a block starts with ```{language}"));
            }
        }
    });
}

#[test]
fn the_readme_lists_each_page_but_the_toolboxs() {
    let (pages, readme) = (pages(), root().join("README.md").canonicalize().unwrap());
    let listed = pages[&readme].inline.iter();
    let listed: Vec<_> = listed.filter_map(|it| follow(&readme, it).0).collect();
    each_page(|path, _, report| {
        let is_manual = ["docs", "runtime/docs"].map(|it| readme.with_file_name(it));
        if is_manual.iter().any(|it| path.starts_with(it)) && !listed.iter().any(|it| it == path) {
            report("the README does not link to it".into());
        }
    });
}

#[test]
fn the_page_of_stored_formats_names_each_fixture() {
    let page = fs::read_to_string(root().join("docs/stored-formats.md")).unwrap();
    for fixture in fs::read_dir(root().join("tests/data/stored")).unwrap() {
        let name = format!("`{}`", fixture.unwrap().file_name().display());
        assert!(page.contains(&name), "it lacks {name}");
    }
}
