//! Uploads, downloads and saved screenshots.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};
use tooldef::{Media, ToolError};

use super::page::{Page, not_yet};
use crate::browser::fault::Fault;
use crate::browser::folder::Folder;
use crate::browser::plan::{Download, Screenshot};

impl Page<'_> {
    pub(super) async fn upload(&self, selector: &str, paths: Vec<&String>) -> Result<(), Fault> {
        let scratch = self.session.scratch()?.to_owned();
        let paths = Vec::from_iter(paths.iter().map(|path| self.rounds.text(path)));
        let lend = move |folder: &Folder| {
            let copies = paths.iter().map(|path| folder.lend(path, &scratch));
            copies
                .map(|copy| Ok(copy?.to_string_lossy().into_owned()))
                .collect()
        };
        let copies: Vec<String> = self.with_folder(lend).await?;
        let upload = || async {
            // Sites hide the input behind a button of their own.
            let input = self.find(selector, false).await?;
            let sort: Value = self.driver().get(&input.path("property/type")).await?;
            if sort != "file" {
                return Err(Fault::new("it is not a file input"));
            }
            self.driver().send_keys(&input, &copies.join("\n")).await
        };
        self.until(upload).await
    }

    /// Moves a finished download into the folder, and describes it.
    pub(super) async fn download(&self, step: &Download) -> Result<Value, Fault> {
        let downloads = self.session.downloads()?;
        let pattern = (self.rounds).text(step.filename_pattern.as_deref().unwrap_or("*"));
        let look = || async {
            let (downloads, wanted) = (downloads.clone(), pattern.clone());
            let arrived = self.with_folder(move |folder| {
                (folder.arrived(&downloads, &wanted))
                    .map_err(|error| ToolError::new(format!("the download is refused: {error}")))
            });
            let missing = || not_yet(format!("no download named `{pattern}` has finished"));
            arrived.await?.ok_or_else(missing)
        };
        let (file, bytes) = self.until(look).await?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let path = match (&step.move_to, &step.download_path) {
            _ if step.delete_after => name.into_owned(),
            (Some(path), _) if !path.ends_with('/') => self.rounds.text(path),
            (Some(folder), _) | (None, Some(folder)) => within(&self.rounds.text(folder), &name),
            (None, None) => name.into_owned(),
        };
        let discard = step.delete_after;
        let keep = move |folder: &Folder| {
            let path = match discard {
                true => path,
                false => folder.keep(&path, File::open(&file)?)?,
            };
            fs::remove_file(&file)?;
            Ok(path)
        };
        Ok(json!({"file": self.with_folder(keep).await?, "bytes": bytes}))
    }

    /// Where the screenshot was saved, if the step asks for that.
    pub(super) async fn save(
        &self,
        shot: &Screenshot,
        image: Media,
    ) -> Result<Option<String>, Fault> {
        let path = match (shot.output_path.as_deref(), shot.output_name.as_deref()) {
            (None, None) => return Ok(None),
            (Some(path), None) if path.ends_with(".png") => path.to_owned(),
            (folder, name) => within(folder.unwrap_or_default(), name.unwrap_or("screenshot")),
        };
        let path = format!("{}.png", self.rounds.text(path.trim_end_matches(".png")));
        let keep = move |folder: &Folder| folder.keep(&path, image.bytes());
        self.with_folder(keep).await.map(Some)
    }

    /// Runs `work` off the runtime's threads.
    pub(super) async fn with_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Folder) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, Fault> {
        let folder = (self.setup.folder.clone()).ok_or(Fault::new("there is no folder"))?;
        let outcome = tokio::task::spawn_blocking(move || work(&folder)).await;
        Ok(outcome.map_err(|error| Fault::new(error.to_string()))??)
    }
}

fn within(folder: &str, name: &str) -> String {
    Path::new(folder).join(name).to_string_lossy().into_owned()
}
