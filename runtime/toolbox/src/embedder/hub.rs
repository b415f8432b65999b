//! Downloads the model's files, once.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::fs;
use tokio::io::AsyncWriteExt;
use tooldef::EmbedError;

use super::LoadError;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// The folder that holds these files, after downloading those that it lacked.
pub(super) async fn fetch(files: &[&str]) -> Result<PathBuf, LoadError> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let cache = cache
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .ok_or_else(|| {
            LoadError::new(
                "there is no folder to keep the model in",
                "set XDG_CACHE_HOME",
            )
        })?;
    let folder = cache.join("tooldef/models").join(MODEL);
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    for file in files {
        let url = format!("{}/{MODEL}/resolve/main/{file}", hub.trim_end_matches('/'));
        ensure(&url, &folder.join(file)).await.map_err(|cause| {
            let problem = format!("cannot download {file} of {MODEL} to {}", folder.display());
            LoadError::new(problem, cause)
        })?;
    }
    Ok(folder)
}

/// The file appears whole or not at all, however many processes try at once.
async fn ensure(url: &str, path: &Path) -> Result<(), EmbedError> {
    if fs::try_exists(path).await? {
        return Ok(());
    }
    let client = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(30))
        .read_timeout(Duration::from_secs(120))
        .build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;

    fs::create_dir_all(path.parent().unwrap_or(path)).await?;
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

/// Removes what a failed or cancelled download leaves.
struct Partial(PathBuf);

impl Drop for Partial {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpListener;

    use super::*;

    /// The URL of a server that gives this one response.
    async fn serve(response: &'static str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            _ = socket.read(&mut [0; 4096]).await.unwrap();
            socket.write_all(response.as_bytes()).await.unwrap();
        });
        url
    }

    #[tokio::test]
    async fn a_file_arrives_whole_or_not_at_all_and_only_once() {
        let folder = env::temp_dir().join(format!("tooldef-hub-{:x}", fastrand::u64(..)));
        let path = folder.join("file");
        for failure in [
            "HTTP/1.1 404 Not Found\r\ncontent-length: 2\r\n\r\nno",
            "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\ncut",
        ] {
            assert!(ensure(&serve(failure).await, &path).await.is_err());
        }
        assert_eq!(folder.read_dir().unwrap().count(), 0);

        let url = serve("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nwhole").await;
        ensure(&url, &path).await.unwrap();
        ensure(&url, &path).await.unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "whole");
        std::fs::remove_dir_all(folder).unwrap();
    }
}
