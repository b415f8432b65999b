//! The tools that write.

use std::io;
use std::sync::Arc;

use serde::Deserialize;
use tooldef::{Context, ToolError, toolset};

use super::edit::Edit;
use super::folder::{Folder, sibling};
use super::root::refusal;
use super::write::Target;

tokio::task_local! {
    /// The edit that a call of `write_file` stands for, and the path that it was asked for under.
    static EDIT: Arc<(String, Edit)>;
}

/// What `write_file` and `edit_file` do about a file that exists.
///
/// ```
/// use tooldef_toolbox::files::{Files, Overwrite};
///
/// // A model can add files, and change none.
/// let files = Files::open(".")?.writable(true).overwrite(Overwrite::Refuse);
/// let tools = tooldef::ToolManager::builder().toolset(files).build()?;
/// assert!(tools.get("edit_file").is_none());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Overwrite {
    /// Asks the manager's approver, and is denied if there is none.
    #[default]
    Ask,
    /// Changes the file.
    Allow,
    /// Fails, and there is no `edit_file`.
    Refuse,
}

pub(super) struct Writing {
    pub(super) folder: Folder,
    pub(super) overwrite: Overwrite,
}

#[toolset]
impl Writing {
    /// Write a whole text file, or add to its end, and make the folders above it.
    #[tool(sequential, tags = ["files"])]
    async fn write_file(
        &self,
        /// Relative to the root folder.
        #[arg(min_len = 1, max_len = 4096, alias = "filepath")]
        path: String,
        /// All that the file is to hold.
        content: String,
        /// Add the content after what the file holds.
        #[arg(default)]
        append: bool,
        #[context] ctx: &Context,
    ) -> Result<String, ToolError> {
        // A guard that has changed the arguments has made an ordinary write of it.
        if let Ok(edit) = EDIT.try_get()
            && (&edit.0, &edit.1.text, false) == (&path, &content, append)
        {
            return commit(self.folder.clone(), edit, ctx).await;
        }
        let size = content.len();
        self.folder.check_size(size)?;
        let (root, given) = (self.folder.root.clone(), path.clone());
        let target = ctx.blocking(move |_| Target::find(root, given)).await??;
        let name = target.name();
        match (target.size(), self.overwrite) {
            (None, _) | (_, Overwrite::Allow) => {}
            (Some(old), Overwrite::Ask) if append => {
                ctx.confirm(format!("Add {size} bytes to {name} ({old} bytes)?"))
                    .await?;
            }
            (Some(old), Overwrite::Ask) => {
                ctx.confirm(format!("Overwrite {name} ({old} bytes) with {size} bytes?"))
                    .await?;
            }
            (Some(_), Overwrite::Refuse) => {
                return Err(ToolError::new(format!(
                    "{name} exists, and files may not be overwritten. Choose another name."
                )));
            }
        }
        let files = self.folder.clone();
        ctx.blocking(move |ctx| {
            let refuse = |error| refusal("write", &path, error);
            let old = || files.document(files.root.relative(&path), None);
            let mut note = "";
            let (verb, bytes) = match target.size() {
                None => ("Created", content.into_bytes()),
                Some(_) if append => {
                    let old = old().map_err(refuse)?;
                    if let (Some(doubt), false) = (old.doubt(), content.is_ascii()) {
                        return Err(refuse(io::Error::other(doubt)));
                    }
                    let added = old.with_line_ends(&content, old.raw().len());
                    let bytes = old.encode(&added).map_err(refuse)?;
                    files.check_size(old.bytes.len() + bytes.len())?;
                    target.append(&bytes)?;
                    let is_joined = !old.raw().is_empty() && !old.raw().ends_with('\n') && !content.starts_with(['\r', '\n']);
                    let joined = if is_joined { " They continue its last line." } else { "" };
                    return Ok(format!("Added {} bytes to {name}.{joined}", bytes.len()));
                }
                // A script is not shown the file's encoding and line ends, so it cannot keep them itself.
                Some(_)
                    if ctx.wants_whole()
                        && let Ok(old) = old() =>
                {
                    let bytes = old.saved_like(&content);
                    ("Replaced", bytes.map_err(refuse)?)
                }
                Some(_) => {
                    let kept = old().map(|old| old.saved_like(&content));
                    if kept.is_ok_and(|kept| kept.ok().as_deref() != Some(content.as_bytes())) {
                        note = " Its encoding or line ends were others before; an edit would have kept them.";
                    }
                    ("Replaced", content.into_bytes())
                }
            };
            files.check_size(bytes.len())?;
            target.write(&bytes)?;
            Ok(format!("{verb} {name} ({} bytes).{note}", bytes.len()))
        })
        .await?
    }
}

pub(super) struct Editing {
    pub(super) folder: Folder,
    pub(super) is_direct: bool,
}

#[toolset]
impl Editing {
    /// Replace one piece of text in a file, and see the change as a diff.
    #[tool(sequential, destructive, confirm = "Change {path}?\n{diff}", tags = ["files"])]
    async fn edit_file(
        &self,
        /// Relative to the root folder.
        #[arg(min_len = 1, max_len = 4096, alias = "filepath")]
        path: &str,
        /// The exact text to replace. It must occur only once, so include enough around it.
        #[arg(min_len = 1, alias = "old_string")]
        old: &str,
        /// What to put in its place.
        #[arg(alias = "new_string")]
        new: &str,
        #[plan(self.work_out(path, old, new).await?.diff)] diff: String,
        #[context] ctx: &Context,
    ) -> Result<String, ToolError> {
        // The plan is only the diff, so that a pause stores no whole file, and so that an edit still
        // holds after one to another part of the file.
        let edit = self.work_out(path, old, new).await?;
        if !edit.is_shown_by(&diff) {
            return Err(changed(path));
        }
        let edit = Arc::new((path.to_owned(), edit));
        if self.is_direct {
            return commit(self.folder.clone(), edit, ctx).await;
        }
        // Whatever a program has put in the way of `write_file` is then in the way of an edit too.
        let writer = sibling(ctx, "edit_file", "write_file");
        let arguments = serde_json::json!({"path": path, "content": edit.1.text}).to_string();
        let result = EDIT.scope(edit, ctx.call(&writer, &arguments)).await;
        let text = result.text();
        match result.status() {
            tooldef::Status::Interrupted => Err(ToolError::interrupted(text)),
            _ if result.is_error() => Err(ToolError::new(format!(
                "An edit is made by {writer}. {text}"
            ))),
            _ => Ok(text.to_owned()),
        }
    }
}

impl Editing {
    async fn work_out(&self, path: &str, old: &str, new: &str) -> Result<Edit, ToolError> {
        let (files, [path, old, new]) = (self.folder.clone(), [path, old, new].map(str::to_owned));
        let work = move || {
            Target::find(files.root.clone(), path.clone())?;
            let edit = (files.document(files.root.relative(&path), None))
                .and_then(|document| Edit::new(document, &old, &new))
                .map_err(|error| refusal("edit", &path, error))?;
            files.check_size(edit.after.len())?;
            Ok(edit)
        };
        tokio::task::spawn_blocking(work).await?
    }
}

async fn commit(
    files: Folder,
    edit: Arc<(String, Edit)>,
    ctx: &Context,
) -> Result<String, ToolError> {
    ctx.blocking(move |_| {
        let (path, edit) = &*edit;
        let _turn = files.editing.lock();
        let target = Target::find(files.root.clone(), path.clone())?;
        let now = files
            .root
            .bytes(files.root.relative(path), files.max_file_bytes);
        if now.map_err(|error| refusal("edit", path, error))? != edit.before {
            return Err(changed(path));
        }
        target.write(&edit.after)?;
        Ok(format!("Edited {}.\n{}", target.name(), edit.diff))
    })
    .await?
}

fn changed(path: &str) -> ToolError {
    refusal(
        "edit",
        path,
        io::Error::other("it has changed meanwhile. Read it again"),
    )
}
