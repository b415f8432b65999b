//! The file tools, in a temporary folder.

mod edit;
mod search;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;
use tooldef::guard::Decision;
use tooldef::testing::ScriptedApprover;
use tooldef::{ErrorKind, ToolManager};
use tooldef_toolbox::files::{Files, Overwrite};
use tooldef_toolbox::{load, load_with};

use crate::user::User;

/// A root with `a.txt` and `sub/`, and beside it `outside/private.txt`.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(place.path("root/sub")).unwrap();
        fs::create_dir(place.path("outside")).unwrap();
        place.put("root/a.txt", "one\ntwo\nthree\n");
        place.put("outside/private.txt", "private");
        place
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(path), content).unwrap();
    }

    fn get(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn files(&self) -> Files {
        Files::open(self.path("root")).unwrap().writable(true)
    }

    fn user(&self) -> User {
        User::of(self.files().overwrite(Overwrite::Allow))
    }
}

fn writing(path: &str) -> Value {
    json!({"path": path, "content": "new"})
}

#[test]
fn by_name_it_needs_a_root_and_is_read_only() {
    let place = Place::new();
    let tools = User::of(load_with("files", json!({"root": place.path("root")})).unwrap()).0;
    let names: Vec<_> = tools
        .list()
        .iter()
        .map(|spec| spec.name().to_owned())
        .collect();
    assert_eq!(names, ["list_files", "read_file"]);
    assert!(load("files").unwrap_err().to_string().contains("`root`"));
    assert!(
        Files::open(place.path("nowhere"))
            .unwrap_err()
            .to_string()
            .contains("nowhere")
    );
}

#[tokio::test]
async fn a_file_is_read_in_pages() {
    let place = Place::new();
    place.put("root/empty", "");
    let user = place.user();
    for (arguments, page) in [
        (json!({"path": "a.txt"}), "one\ntwo\nthree\n"),
        (
            json!({"path": place.path("root/a.txt"), "line": 3}),
            "three\n",
        ),
        (
            json!({"path": "sub/../a.txt", "max_lines": 2}),
            "one\ntwo\n(Lines 1 to 2 of 3. Go on with line=3.)",
        ),
        (json!({"path": "empty"}), ""),
    ] {
        assert_eq!(user.text("read_file", arguments).await, page);
    }
}

#[tokio::test]
async fn following_the_pages_gives_the_whole_file() {
    let place = Place::new();
    let content = format!(
        "{}{}\n\nend",
        "line\n".repeat(4500),
        "blåbær🦀".repeat(20_000)
    );
    place.put("root/long", &content);
    let (user, mut whole, mut arguments) = (place.user(), String::new(), json!({"path": "long"}));
    loop {
        let page = user.text("read_file", arguments).await;
        assert!(page.len() < 66_000);
        let Some((text, footer)) = page.rsplit_once('(') else {
            return assert!(whole + page.as_str() == content);
        };
        whole += if footer.starts_with("Part") {
            &text[..text.len() - 1]
        } else {
            text
        };
        arguments = json!({"path": "long"});
        for pair in footer
            .trim_end_matches(".)")
            .split_once("with ")
            .unwrap()
            .1
            .split(", ")
        {
            let (key, value) = pair.split_once('=').unwrap();
            arguments[key] = value.parse().unwrap();
        }
    }
}

#[tokio::test]
async fn every_usual_encoding_reads_the_same() {
    let place = Place::new();
    let utf16: Vec<u8> = "\u{FEFF}Zoë\r\nØl\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        &utf16[..],
        "\u{FEFF}Zoë\r\nØl\r\n".as_bytes(),
        b"Zo\xEB\n\xD8l\n",
    ] {
        place.put("root/text", bytes);
        assert_eq!(
            place
                .user()
                .text("read_file", json!({"path": "text"}))
                .await,
            "Zoë\nØl\n"
        );
    }
}

#[tokio::test]
async fn an_old_encoding_is_detected() {
    let place = Place::new();
    for (encoding, text) in [
        (encoding_rs::WINDOWS_1252, "“Zoë” paid €5 at the café."),
        (encoding_rs::WINDOWS_1251, "Счёт оплачен вчера вечером."),
        (encoding_rs::SHIFT_JIS, "請求書は昨日支払われました。"),
    ] {
        place.put("root/old", encoding.encode(text).0);
        let user = place.user();
        assert_eq!(user.text("read_file", json!({"path": "old"})).await, text);
    }
}

#[tokio::test]
async fn a_nul_is_ambiguous_until_the_encoding_is_named() {
    let place = Place::new();
    let named = |encoding| {
        let settings = json!({"root": place.path("root"), "encoding": encoding});
        load_with("files", settings).map(User::of)
    };
    for (bytes, encoding, text) in [
        (&b"key=value\0"[..], "utf-8", "key=value\0"),
        (b"Z\0o\0\xEB\0", "utf-16le", "Zoë"),
        (b"\0Z\0o\0\xEB", "utf-16be", "Zoë"),
    ] {
        place.put("root/nul", bytes);
        let (path, user) = (json!({"path": "nul"}), named(encoding).unwrap());
        let cause = "a NUL byte and no byte order mark";
        place.user().refused("read_file", path.clone(), cause).await;
        assert_eq!(user.text("read_file", path).await, text);
        let plain = user.text("read_file", json!({"path": "a.txt"})).await;
        assert_eq!(plain, "one\ntwo\nthree\n");
    }
    place.put("root/wide", b"\xFF\xFE\0\0a\0\0\0");
    (place
        .user()
        .refused("read_file", json!({"path": "wide"}), "UTF-32"))
    .await;
    assert!(named("klingon").is_err_and(|error| error.to_string().contains("not an encoding")));
}

#[tokio::test]
async fn a_folder_is_listed_in_order_and_in_pages() {
    let place = Place::new();
    let user = place.user();
    assert_eq!(
        user.text("list_files", json!({})).await,
        "a.txt (14 bytes)\nsub/"
    );
    assert_eq!(
        user.text("list_files", json!({"path": "sub/"})).await,
        "(The folder is empty.)"
    );
    (0..501).for_each(|n| place.put(&format!("root/sub/{n:03}"), ""));
    let first = user.text("list_files", json!({"path": "sub"})).await;
    assert!(first.ends_with("499 (0 bytes)\n(Entries 1 to 500 of 501. Go on with offset=500.)"));
    assert_eq!(
        user.text("list_files", json!({"path": "sub", "offset": 500}))
            .await,
        "500 (0 bytes)"
    );
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_not_the_root() {
    let place = Place::new();
    place.put("root/image", b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR");
    place.put("root/large", "x".repeat(101));
    let user = User::of(
        place
            .files()
            .max_file_bytes(100)
            .overwrite(Overwrite::Refuse),
    );
    for (tool, arguments, cause) in [
        ("read_file", json!({"path": "b.txt"}), "does not exist"),
        ("read_file", json!({"path": "sub"}), "is a folder"),
        ("read_file", json!({"path": "image"}), "not text"),
        (
            "read_file",
            json!({"path": "large"}),
            "larger than 100 bytes",
        ),
        ("read_file", json!({"path": "a\0"}), "Cannot read"),
        (
            "read_file",
            json!({"path": "a.txt", "line": 4}),
            "the file has 3",
        ),
        (
            "read_file",
            json!({"path": "a.txt", "column": u64::MAX}),
            "line 1 has 3",
        ),
        ("list_files", json!({"path": "a.txt"}), "not a folder"),
        ("list_files", json!({"offset": 9}), "only 4 entries"),
        ("write_file", writing("a.txt"), "may not be overwritten"),
        ("write_file", writing("sub"), "is a folder"),
        ("write_file", writing("fresh/"), "is a folder"),
        ("write_file", writing("a.txt/b"), "not a folder"),
        ("write_file", writing("fresh/../../b"), "`..`"),
        (
            "write_file",
            json!({"path": "b", "content": "x".repeat(101)}),
            "may have 100",
        ),
    ] {
        let text = user.refused(tool, arguments, cause).await;
        assert!(!text.contains(place.0.path().to_str().unwrap()));
    }
    assert_eq!(fs::read_dir(place.path("root")).unwrap().count(), 4);
}

#[tokio::test]
async fn no_path_leaves_the_root() {
    let place = Place::new();
    let mut folders = vec![
        "../outside".into(),
        "sub/../../outside".into(),
        place.path("outside"),
        place.path("root/../outside"),
    ];
    let user = place.user();
    #[cfg(unix)]
    {
        let link =
            |target: PathBuf, name| std::os::unix::fs::symlink(target, place.path(name)).unwrap();
        link("../outside".into(), "root/relative");
        link(place.path("outside"), "root/absolute");
        link("../outside/private.txt".into(), "root/file");
        link("../outside/new.txt".into(), "root/dangling");
        folders.extend(["relative".into(), "absolute".into()]);
        for name in ["file", "dangling"] {
            user.refused("read_file", json!({ "path": name }), "outside the root")
                .await;
            user.refused("write_file", writing(name), "outside the root")
                .await;
        }
    }
    for folder in folders {
        user.refused("list_files", json!({ "path": folder }), "outside the root")
            .await;
        for name in ["private.txt", "new.txt", "more/new.txt"] {
            let path = folder.join(name);
            user.refused("read_file", json!({ "path": path }), "outside the root")
                .await;
            user.refused(
                "write_file",
                writing(path.to_str().unwrap()),
                "outside the root",
            )
            .await;
        }
    }
    assert_eq!(place.get("outside/private.txt"), "private");
    assert_eq!(fs::read_dir(place.path("outside")).unwrap().count(), 1);
}

#[tokio::test]
async fn only_overwriting_asks() {
    let place = Place::new();
    let alone = User::of(place.files());
    assert_eq!(
        alone.text("write_file", writing("x/y/z.txt")).await,
        r#"Created "x/y/z.txt" (3 bytes)."#
    );
    assert_eq!(place.get("root/x/y/z.txt"), "new");
    assert_eq!(
        alone.text("list_files", json!({"path": "x/y"})).await,
        "z.txt (3 bytes)"
    );

    let approver = ScriptedApprover::new([Decision::deny("keep it"), Decision::approve()]);
    let asking = ToolManager::builder()
        .toolset(place.files())
        .approver(approver.clone())
        .build()
        .unwrap();
    for tools in [&alone.0, &asking] {
        let result = tools
            .call("write_file", &writing("a.txt").to_string())
            .await;
        assert_eq!(result.error_kind(), Some(ErrorKind::Denied));
        assert_eq!(place.get("root/a.txt"), "one\ntwo\nthree\n");
    }
    User(asking).text("write_file", writing("a.txt")).await;
    assert_eq!(place.get("root/a.txt"), "new");
    assert_eq!(
        approver.requests()[1].question(),
        r#"Overwrite "a.txt" (14 bytes) with 3 bytes?"#
    );
}

#[tokio::test]
async fn of_rivals_for_a_new_name_one_wins() {
    let place = Place::new();
    let tools = User::of(place.files()).0;
    let mut rivals = tokio::task::JoinSet::new();
    for n in 0..8 {
        let (tools, arguments) = (
            tools.clone(),
            json!({"path": "sub/new", "content": n.to_string()}),
        );
        rivals.spawn(async move { (n, tools.call("write_file", &arguments.to_string()).await) });
    }
    let results = rivals.join_all().await;
    let winners: Vec<_> = results
        .iter()
        .filter(|(_, it)| !it.is_error())
        .map(|(n, _)| n.to_string())
        .collect();
    assert_eq!(winners, [place.get("root/sub/new")]);
    assert_eq!(fs::read_dir(place.path("root/sub")).unwrap().count(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn a_write_swaps_the_file_and_keeps_its_mode_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let place = Place::new();
    let (file, user) = (place.path("root/a.txt"), place.user());
    fs::set_permissions(&file, PermissionsExt::from_mode(0o750)).unwrap();
    symlink("../a.txt", place.path("root/sub/link")).unwrap();
    let reader = fs::File::open(&file).unwrap();
    assert_eq!(
        user.text("write_file", writing("sub/link")).await,
        r#"Replaced "a.txt" (3 bytes)."#
    );
    assert_eq!(
        std::io::read_to_string(reader).unwrap(),
        "one\ntwo\nthree\n"
    );
    assert_eq!(
        user.text("read_file", json!({"path": "sub/link"})).await,
        "new"
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);

    fs::set_permissions(&file, PermissionsExt::from_mode(0o444)).unwrap();
    user.refused("write_file", writing("a.txt"), "read-only")
        .await;
}

#[cfg(unix)]
#[tokio::test]
async fn odd_entries_are_shown_for_what_they_are() {
    let place = Place::new();
    let made = std::process::Command::new("mkfifo")
        .arg(place.path("root/sub/pipe"))
        .status();
    assert!(made.unwrap().success());
    std::os::unix::fs::symlink("nothing", place.path("root/sub/link")).unwrap();
    place.put("root/sub/two\nlines", "");
    let user = place.user();
    assert_eq!(
        user.text("list_files", json!({"path": "sub"})).await,
        "link (link)\npipe (not readable)\n\"two\\nlines\" (0 bytes)"
    );
    user.refused(
        "read_file",
        json!({"path": "sub/pipe"}),
        "not a regular file",
    )
    .await;
    user.refused("list_files", json!({"path": "sub/pipe"}), "not a folder")
        .await;
    user.refused("write_file", writing("sub/pipe"), "not a regular file")
        .await;
    user.refused("write_file", writing("sub/link"), "link to nothing")
        .await;
}
