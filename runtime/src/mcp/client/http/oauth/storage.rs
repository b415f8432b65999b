//! One server's tokens, in a file that only the user can read.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};

use crate::mcp::client::http::Failure;
use crate::store::Version;
use crate::tool::portable_name;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Saved {
    pub(super) credentials: Option<StoredCredentials>,
    /// The one that registration gave. A configured one is not written down.
    pub(super) client_secret: Option<String>,
    /// The scopes that the last login asked for, and those that the server has demanded since.
    pub(super) asked: BTreeSet<String>,
    pub(super) wanted: BTreeSet<String>,
}

impl Saved {
    pub(super) fn access_token(&self) -> Option<String> {
        // Its getter is in a trait that rmcp does not export.
        let response =
            serde_json::to_value(self.credentials.as_ref()?.token_response.as_ref()?).ok()?;
        response["access_token"].as_str().map(str::to_owned)
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: Version,
    /// The URL and any configured client id. Two may have one file name, and no token may go to another server.
    owner: String,
    login: Saved,
}

pub(super) struct TokenFile {
    path: PathBuf,
    owner: String,
}

pub(super) fn user_folder() -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let state = variable("XDG_STATE_HOME").or_else(|| variable("LOCALAPPDATA"));
    Some(
        state
            .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?
            .join("tooldef/tokens"),
    )
}

impl TokenFile {
    pub(super) fn new(folder: &Path, url: &str, client_id: Option<&str>) -> Self {
        let owner = format!("{url} {}", client_id.unwrap_or_default());
        // The rest of a URL may hold a key, so the name has only its hash.
        let host = reqwest::Url::parse(url)
            .ok()
            .and_then(|url| Some(url.host_str()?.replace(':', "_")));
        let hashed = portable_name(&owner);
        let hash = hashed.rsplit('_').next().unwrap_or_default();
        Self {
            path: folder.join(format!("{}-{hash}.json", host.unwrap_or_default())),
            owner: owner.clone(),
        }
    }

    pub(super) fn exists(&self) -> bool {
        self.path.exists()
    }

    pub(super) fn read(&self) -> Result<Saved, Failure> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Saved::default()),
            read => read.map_err(|error| self.failed(error))?,
        };
        // The parser's own message could quote a token.
        let record: Record = serde_json::from_slice(&bytes)
            .map_err(|_| self.failed("it is damaged, or from a later release; log in again"))?;
        Ok(if record.owner == self.owner {
            record.login
        } else {
            Saved::default()
        })
    }

    /// Replaces the file in one step. The caller holds the lock.
    pub(super) fn write(&self, saved: &Saved) -> Result<(), Failure> {
        let record = Record {
            version: Version,
            owner: self.owner.clone(),
            login: saved.clone(),
        };
        let write = || {
            let draft = self.path.with_extension("new");
            let mut file = create(&draft)?;
            file.write_all(&serde_json::to_vec(&record)?)?;
            file.sync_all()?;
            fs::rename(draft, &self.path)
        };
        write().map_err(|error| self.failed(error))
    }

    /// Keeps other processes waiting until the result is dropped.
    pub(super) async fn lock(&self) -> Result<File, Failure> {
        let file = create(&self.path.with_extension("lock")).map_err(|error| self.failed(error))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(50)).await
                }
                Err(TryLockError::Error(error)) => return Err(self.failed(error)),
            }
        }
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::Login(format!("the token file {}: {cause}", self.path.display()))
    }
}

fn create(path: &Path) -> io::Result<File> {
    let (mut folders, mut options) = (fs::DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    folders
        .recursive(true)
        .create(path.parent().unwrap_or(path))?;
    options.write(true).create(true).truncate(true).open(path)
}
