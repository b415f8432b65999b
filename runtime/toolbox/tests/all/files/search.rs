//! Searching, and reading logs.

use serde_json::json;
use tooldef::View;

use super::Place;
use crate::user::User;

#[tokio::test]
async fn files_are_found_by_name_and_by_content() {
    let place = Place::new();
    place.put("root/.gitignore", "*.log\r\n");
    place.put("root/.env", "two");
    place.put("root/sub/.gitignore", "!kept.log");
    place.put("root/sub/kept.log", "two\r\n");
    place.put("root/sub/noise.log", "two");
    place.put("root/sub/old.txt", b"the caf\xE9 is open\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside", place.path("root/link")).unwrap();
    let user = place.user();
    for (arguments, found) in [
        (json!({"glob": "*.txt"}), "a.txt\nsub/old.txt"),
        (json!({"glob": "sub/**/*.log"}), "sub/kept.log"),
        (
            json!({"path": "./sub", "glob": "*"}),
            "sub/kept.log\nsub/old.txt",
        ),
        (
            json!({"regex": "^two$|private"}),
            "a.txt:2:two\nsub/kept.log:1:two",
        ),
        (
            json!({"regex": "(?i)CAFÉ", "glob": "*.txt"}),
            "sub/old.txt:1:the café is open",
        ),
        (
            json!({"path": "sub/noise.log", "regex": "w"}),
            "sub/noise.log:1:two",
        ),
        (
            json!({"regex": "t", "offset": 1, "num_results": 1}),
            "a.txt:3:three\n(There is more. Narrow the search, or go on with offset=2.)",
        ),
    ] {
        assert_eq!(user.text("list_directory", arguments).await, found);
    }

    place.put("root/image", b"\x89PNG\0");
    let text = user.text("list_files", json!({"regex": "PNG"})).await;
    assert!(
        text.starts_with("(Nothing matches.") && text.ends_with("such as image.)"),
        "{text}"
    );
    for (arguments, cause) in [
        (json!({"regex": "("}), "`regex` is not valid"),
        (json!({"glob": "{"}), "`glob` is not valid"),
        (
            json!({"path": "../outside", "regex": "p"}),
            "outside the root",
        ),
    ] {
        user.refused("list_files", arguments, cause).await;
    }
    let blind = User(user.0.view(View::new().deny(["read_file"])).unwrap());
    blind
        .refused("list_files", json!({"regex": "two"}), "read_file")
        .await;
}

#[tokio::test]
async fn a_log_over_the_limit_is_read_from_its_end_and_searched() {
    let place = Place::new();
    let log: String = (1..=500).map(|n| format!("blå {n}\r\n")).collect();
    let wide = format!("\u{FEFF}{log}");
    let user = User::of(place.files().max_file_bytes(101));
    for bytes in [
        log.into_bytes(),
        wide.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        place.put("root/log", bytes);
        user.refused("read_file", json!({"path": "log"}), "Read its `tail`")
            .await;
        let end = user
            .text("read_file", json!({"path": "log", "tail": 2}))
            .await;
        assert_eq!(end, "blå 499\nblå 500\n");
        let end = user
            .text("read_file", json!({"path": "log", "tail": 400}))
            .await;
        assert!(
            end.starts_with("blå 49") && end.ends_with("500\n(No more of the end fits in a page.)"),
            "{end}"
        );
        let found = user.text("list_files", json!({"regex": "å 77$"})).await;
        assert_eq!(found, "log:77:blå 77");
    }
    assert_eq!(
        user.text("read_file", json!({"path": "a.txt", "tail": 9}))
            .await,
        "one\ntwo\nthree\n"
    );
}

#[tokio::test]
async fn a_log_with_a_bad_byte_is_read_with_a_note() {
    let place = Place::new();
    let user = place.user();
    place.put("root/log", b"bl\xC3\xA5b\xC3\xA6r\n\xFF\nend\n");
    let text = user.text("read_file", json!({"path": "log"})).await;
    assert!(
        text.contains("end\n(Note: ") && text.contains("encoding=\"utf-8\""),
        "{text}"
    );
    assert_eq!(
        user.text("read_file", json!({"path": "log", "encoding": "utf-8"}))
            .await,
        "blåbær\n\u{FFFD}\nend\n(Note: it has bytes that are not valid UTF-8, which read as \u{FFFD}.)"
    );
}
