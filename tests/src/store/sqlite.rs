//! The store in a file. `crash` shares one between processes.

use std::time::Duration;

use tooldef::store::{Claim, SqliteStore, Store};

use super::{HOUR, check};

#[tokio::test(flavor = "multi_thread")]
async fn it_passes_the_suite() {
    let folder = tempfile::tempdir().unwrap();
    check(SqliteStore::open(folder.path().join("tools.db")).unwrap()).await;
}

#[tokio::test]
async fn connections_that_open_a_new_file_together_lose_no_update() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.db");
    let count = || {
        let store = SqliteStore::open(&path).unwrap().lock_timeout(HOUR);
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        runtime.unwrap().block_on(async {
            let (mut seen, mut wins) = (None::<Vec<u8>>, 0);
            while wins < 20 {
                let next = vec![seen.as_ref().map_or(0, |seen| seen[0]) + 1];
                let claim = store.claim("n:1", seen.as_deref(), next, HOUR);
                match claim.unwrap().await.unwrap() {
                    Claim::Won => wins += 1,
                    Claim::Lost(found) => seen = found,
                }
            }
        });
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(count)));
    let reopened = SqliteStore::open(&path).unwrap();
    assert_eq!(reopened.get("n:1").await.unwrap(), Some(vec![80]));
}

#[tokio::test]
async fn the_room_of_what_has_expired_is_used_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.db");
    for round in 0..5 {
        let (store, key) = (SqliteStore::open(&path).unwrap(), format!("a:{round}"));
        let brief = Duration::from_millis(1);
        store.put(&key, vec![1; 1 << 20], brief).await.unwrap();
        tokio::time::sleep(brief * 20).await;
    }
    assert!(path.metadata().unwrap().len() < 3 << 20);
}

#[cfg(unix)]
#[test]
fn its_files_are_private() {
    use std::os::unix::fs::MetadataExt;

    let folder = tempfile::tempdir().unwrap();
    let _store = SqliteStore::open(folder.path().join("tools.db")).unwrap();
    let files = folder.path().read_dir().unwrap();
    let modes = files.map(|file| file.unwrap().metadata().unwrap().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600; 3]);
}

#[test]
fn a_wrong_path_is_named_and_its_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let notes = "Not a database, but somebody's notes.";
    std::fs::write(folder.path().join("notes.txt"), notes).unwrap();
    for (name, cause) in [
        ("notes.txt", "not a database"),
        ("none/tools.db", "os error"),
    ] {
        let error = SqliteStore::open(folder.path().join(name)).unwrap_err();
        let error = error.to_string();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
    let kept = std::fs::read_to_string(folder.path().join("notes.txt"));
    assert_eq!(kept.unwrap(), notes);
    let error = SqliteStore::open("").unwrap_err();
    assert!(error.to_string().contains("empty"), "{error}");
}
