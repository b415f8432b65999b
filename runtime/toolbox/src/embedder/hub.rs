//! Finds the model's files, or downloads them once.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::fs;
use tokio::io::AsyncWriteExt;
use tooldef::EmbedError;

use super::EmbedderError;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// A commit, so that the vectors stay the same whatever the publisher uploads later.
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";

/// The settings that Hugging Face's own clients take from the environment.
pub(super) struct Hub {
    endpoint: String,
    offline: bool,
    /// The longest silence in a download.
    timeout: Duration,
    /// Only read, since its clients have a locking scheme of their own.
    their_cache: Option<PathBuf>,
    our_cache: Option<PathBuf>,
}

impl Hub {
    pub(super) fn new(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let set = |name| variable(name).filter(|value| !value.is_empty());
        let path = |name| set(name).map(PathBuf::from);
        let text = |name| set(name).and_then(|value| value.into_string().ok());
        let cache = path("XDG_CACHE_HOME")
            .filter(|path| path.is_absolute())
            .or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(cache.as_ref()?.join("huggingface")));
        let is_yes = |value: String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            offline: text("HF_HUB_OFFLINE").is_some_and(is_yes),
            timeout: Duration::from_secs(seconds.map_or(120, |seconds: u32| seconds.into())),
            their_cache: path("HF_HUB_CACHE").or_else(|| Some(home?.join("hub"))),
            our_cache: cache.map(|cache| cache.join("tooldef/models")),
        }
    }

    /// A folder that holds these files, after downloading those that it lacked.
    pub(super) async fn fetch(&self, files: &[&str]) -> Result<PathBuf, EmbedderError> {
        if let Some(folder) = self.their_copy(files).await {
            return Ok(folder);
        }
        let cache = self.our_cache.as_ref().ok_or_else(|| {
            EmbedderError::new(
                "there is no folder to keep the model in",
                "set XDG_CACHE_HOME",
            )
        })?;
        let folder = cache.join(MODEL);
        for file in files {
            self.ensure(file, &folder).await.map_err(|cause| {
                let problem = format!("cannot download {file} of {MODEL} to {}", folder.display());
                EmbedderError::new(problem, cause)
            })?;
        }
        Ok(folder)
    }

    async fn their_copy(&self, files: &[&str]) -> Option<PathBuf> {
        let model = self
            .their_cache
            .as_ref()?
            .join(format!("models--{}", MODEL.replace('/', "--")));
        let mut folder = model.join("snapshots").join(REVISION);
        // Offline, the revision that the host put there is the only one to be had.
        if self.offline && fs::metadata(&folder).await.is_err() {
            let revision = fs::read_to_string(model.join("refs/main")).await.ok()?;
            folder.set_file_name(revision.trim());
        }
        for file in files {
            fs::metadata(folder.join(file)).await.ok()?;
        }
        Some(folder)
    }

    /// The file appears whole or not at all, however many processes try at once.
    async fn ensure(&self, file: &str, folder: &Path) -> Result<(), EmbedError> {
        let path = folder.join(file);
        if fs::try_exists(&path).await? {
            return Ok(());
        }
        if self.offline {
            return Err("HF_HUB_OFFLINE is set".into());
        }
        let client = reqwest::Client::builder()
            .connect_timeout(self.timeout)
            .read_timeout(self.timeout)
            .build()?;
        let url = format!(
            "{}/{MODEL}/resolve/{REVISION}/{file}",
            self.endpoint.trim_end_matches('/')
        );
        let mut response = client.get(url).send().await?.error_for_status()?;
        // A proxy's sign-in page, say, which would otherwise be kept for ever.
        let kind = response.headers().get(reqwest::header::CONTENT_TYPE);
        if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
            return Err("the server sent a web page".into());
        }

        fs::create_dir_all(folder).await?;
        let partial = Partial(path.with_extension(format!("{:x}.part", fastrand::u64(..))));
        let mut file = fs::File::create_new(&partial.0).await?;
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        file.sync_all().await?;
        drop(file);
        Ok(fs::rename(&partial.0, path).await?)
    }
}

/// Removes what a failed or cancelled download leaves.
struct Partial(PathBuf);

impl Drop for Partial {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error;

    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    /// A hub whose mirror gives this one response, with its caches in `cache`.
    async fn hub(response: &'static str, cache: &Path, more: &[(&str, &str)]) -> Hub {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            let mut request = BufReader::new(&mut socket).lines();
            let first = request.next_line().await.unwrap().unwrap();
            assert_eq!(
                first,
                format!("GET /{MODEL}/resolve/{REVISION}/file HTTP/1.1")
            );
            while !request.next_line().await.unwrap().unwrap().is_empty() {}
            socket.write_all(response.as_bytes()).await.unwrap();
        });
        let variables = [
            ("HF_ENDPOINT", &*endpoint),
            ("XDG_CACHE_HOME", cache.to_str().unwrap()),
        ];
        Hub::new(|name| {
            let found = variables.iter().chain(more).find(|(key, _)| *key == name);
            found.map(|(_, value)| value.into())
        })
    }

    const WHOLE: &str = "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nwhole";

    #[tokio::test]
    async fn a_file_arrives_whole_or_not_at_all_and_only_once() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join("tooldef/models").join(MODEL);
        for failure in [
            "HTTP/1.1 404 Not Found\r\ncontent-length: 2\r\n\r\nno",
            "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 2\r\n\r\nhi",
            "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\ncut",
        ] {
            let hub = hub(failure, cache.path(), &[]).await;
            assert!(hub.fetch(&["file"]).await.is_err(), "{failure}");
        }
        assert_eq!(folder.read_dir().unwrap().count(), 0);

        let hub = hub(WHOLE, cache.path(), &[]).await;
        for _ in 0..2 {
            assert_eq!(hub.fetch(&["file"]).await.unwrap(), folder);
        }
        assert_eq!(
            std::fs::read_to_string(folder.join("file")).unwrap(),
            "whole"
        );
    }

    #[tokio::test]
    async fn offline_only_a_cached_copy_will_do() {
        let cache = tempfile::tempdir().unwrap();
        let hub = hub(WHOLE, cache.path(), &[("HF_HUB_OFFLINE", "TRUE")]).await;
        let error = hub.fetch(&["file"]).await.unwrap_err();
        assert_eq!(error.source().unwrap().to_string(), "HF_HUB_OFFLINE is set");

        let model = cache
            .path()
            .join("huggingface/hub/models--sentence-transformers--all-MiniLM-L6-v2");
        for (file, content) in [("refs/main", "abc"), ("snapshots/abc/file", "theirs")] {
            std::fs::create_dir_all(model.join(file).parent().unwrap()).unwrap();
            std::fs::write(model.join(file), content).unwrap();
        }
        assert_eq!(
            hub.fetch(&["file"]).await.unwrap(),
            model.join("snapshots/abc")
        );
        assert!(hub.fetch(&["file", "another"]).await.is_err());

        let pinned = model.join("snapshots").join(REVISION);
        std::fs::create_dir(&pinned).unwrap();
        std::fs::write(pinned.join("file"), "pinned").unwrap();
        assert_eq!(hub.fetch(&["file"]).await.unwrap(), pinned);
    }
}
