//! A `Store` that the processes of one machine can share. A service would use `RedisStore`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tooldef::store::{Store, StoreError, StoreFuture};

/// Each key's value, and when it expires.
type Entries = BTreeMap<String, (Vec<u8>, SystemTime)>;

pub struct FolderStore(PathBuf);

impl FolderStore {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    /// One file lock around each operation is what makes `take` atomic.
    fn edit<'a, T: Send + 'a>(
        &'a self,
        change: impl FnOnce(&mut Entries) -> T + Send + 'a,
    ) -> StoreFuture<'a, T> {
        let locked = move || -> io::Result<T> {
            let lock = File::create(self.0.join("lock"))?;
            lock.lock()?;
            let (file, draft) = (self.0.join("entries.json"), self.0.join("draft.json"));
            let mut entries = Entries::new();
            if file.try_exists()? {
                entries = serde_json::from_slice(&fs::read(&file)?)?;
            }
            entries.retain(|_, (_, expires)| *expires > SystemTime::now());
            let answer = change(&mut entries);
            fs::write(&draft, serde_json::to_vec(&entries)?)?;
            fs::rename(draft, file)?;
            Ok(answer)
        };
        Box::pin(async move { locked().map_err(StoreError::new) })
    }
}

fn expiry(ttl: Duration) -> SystemTime {
    SystemTime::now() + ttl.min(Duration::from_secs(u32::MAX.into()))
}

impl Store for FolderStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.edit(move |entries| entries.get(key).map(|(value, _)| value.clone()))
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        self.edit(move |entries| _ = entries.insert(key.to_owned(), (value, expiry(ttl))))
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.edit(move |entries| entries.remove(key).map(|(value, _)| value))
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.edit(move |entries| {
            entries
                .keys()
                .filter(|key| key.starts_with(prefix))
                .cloned()
                .collect()
        })
    }
}
