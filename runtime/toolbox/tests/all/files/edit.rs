//! `edit_file`, and appending.

use std::fs;

use serde_json::{Value, json};
use tooldef::guard::{ApprovalRequest, Decision, Verdict};
use tooldef::testing::ScriptedApprover;
use tooldef::{Answers, Outcome, ToolCall, ToolManager, ToolManagerBuilder, Toolset, View, tool};
use tooldef_toolbox::files::Overwrite;

use super::Place;
use crate::user::User;

const DIFF: &str = "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three";

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "a.txt", "old": old, "new": new})
}

fn allowing(place: &Place) -> ToolManagerBuilder {
    ToolManager::builder().toolset(place.files().overwrite(Overwrite::Allow))
}

#[tokio::test]
async fn an_edit_and_an_addition_keep_the_encoding_the_mark_and_the_line_ends() {
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{FEFF}{text}").into(),
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        |text| encoding_rs::WINDOWS_1252.encode(text).0.into(),
    ];
    let place = Place::new();
    let user = place.user();
    for (saved, end) in forms.iter().flat_map(|form| [(form, "\n"), (form, "\r\n")]) {
        place.put(
            "root/a.txt",
            saved(&"Zoë paid at the café.\na\nb\nc\n".replace('\n', end)),
        );
        user.text("edit_file", edit("\na\nb", "\né\n\nb")).await;
        user.text(
            "write_file",
            json!({"filepath": "a.txt", "content": "€\n", "append": true}),
        )
        .await;
        let expected = saved(&"Zoë paid at the café.\né\n\nb\nc\n€\n".replace('\n', end));
        assert_eq!(fs::read(place.path("root/a.txt")).unwrap(), expected);
    }
    place.put("root/a.txt", "a\r\nb\nc\r\nd");
    user.text("edit_file", edit("c\n", "x\ny\n")).await;
    assert_eq!(place.get("root/a.txt"), "a\r\nb\nx\r\ny\r\nd");
}

#[tokio::test]
async fn an_edit_that_is_in_doubt_changes_nothing() {
    let place = Place::new();
    for (bytes, arguments, cause) in [
        (&b"one\ntwo"[..], edit("six", "6"), "is not in it"),
        (b"one\ntwo", edit("o", "0"), "on lines 1 and 2"),
        (b"aaa", edit("aa", "b"), "more than once"),
        (b"one", edit("one", "one"), "are the same"),
        (
            b"the caf\xE9 is open",
            edit("open", "🦀"),
            "which has no \"🦀\"",
        ),
        (b"\xEF\xBB\xBFone \xFF", edit("one", "1"), "not valid UTF-8"),
    ] {
        place.put("root/a.txt", bytes);
        place.user().refused("edit_file", arguments, cause).await;
        assert_eq!(fs::read(place.path("root/a.txt")).unwrap(), bytes);
    }
    let outside = json!({"path": "../outside/private.txt", "old": "private", "new": ""});
    place
        .user()
        .refused("edit_file", outside, "outside the root")
        .await;
}

#[tokio::test]
async fn the_approver_sees_the_diff_once() {
    let place = Place::new();
    let approver = ScriptedApprover::new([Decision::deny("no"), Decision::approve()]);
    let tools = ToolManager::builder().toolset(place.files().prefixed("own"));
    let user = User(tools.approver(approver.clone()).build().unwrap());
    user.refused("own_edit_file", edit("two", "2"), "no").await;
    assert_eq!(place.get("root/a.txt"), "one\ntwo\nthree\n");
    let text = user.text("own_edit_file", edit("two", "2")).await;
    assert_eq!(text, format!("Edited \"a.txt\".\n{DIFF}"));
    assert_eq!(place.get("root/a.txt"), "one\n2\nthree\n");
    assert_eq!(approver.requests().len(), 2);
    assert!(approver.requests()[1].question().ends_with(DIFF));
}

#[tokio::test]
async fn edits_pause_with_their_diffs_and_hold_while_those_do() {
    let place = Place::new();
    place.put("root/a.txt", "a\nb\nc\nd\ne\nf\ng\n");
    let chat = User::of(place.files()).0.conversation();
    let edits = [("a", "1\n2"), ("g", "7"), ("b", "B")];
    let calls =
        edits.map(|(old, new)| ToolCall::new("edit_file", edit(old, new).to_string()).with_id(old));
    let mut outcome = chat.call_batch_or_pause(calls).await;
    assert_eq!(place.get("root/a.txt"), "a\nb\nc\nd\ne\nf\ng\n");
    let mut questions = Vec::new();
    let results = loop {
        let paused = match outcome {
            Outcome::Paused(paused) => paused,
            Outcome::Finished(results) => break results,
        };
        let mut answers = Answers::new();
        for pending in paused.pending() {
            questions.push(pending.question().unwrap().to_owned());
            answers = answers.decide(pending.id(), Decision::approve());
        }
        // Someone else adds a line far above the second edit, and changes one beside the third.
        match questions.len() {
            2 => place.put("root/a.txt", "0\n".to_owned() + &place.get("root/a.txt")),
            3 => place.put("root/a.txt", place.get("root/a.txt").replace('c', "C")),
            _ => {}
        }
        outcome = chat.resume(&paused, answers).await.unwrap();
    };
    assert_eq!(
        questions[0],
        "Change a.txt?\n@@ -1,3 +1,4 @@\n-a\n+1\n+2\n b\n c"
    );
    assert!(results[2].text().contains("has changed"), "{results:#?}");
    assert_eq!(place.get("root/a.txt"), "0\n1\n2\nb\nC\nd\ne\nf\n7\n");
}

#[tokio::test]
async fn a_file_that_changes_during_approval_is_left_alone() {
    let place = Place::new();
    let file = place.path("root/a.txt");
    let tools =
        ToolManager::builder()
            .toolset(place.files())
            .approver(move |_: ApprovalRequest| {
                fs::write(&file, "two\n").unwrap();
                async { Ok(Decision::approve()) }
            });
    User(tools.build().unwrap())
        .refused("edit_file", edit("two", "2"), "has changed")
        .await;
    assert_eq!(place.get("root/a.txt"), "two\n");
}

#[tokio::test]
async fn what_stops_a_write_stops_an_edit() {
    let place = Place::new();
    let guarded = allowing(&place).before(|call| async move {
        let is_write = call.name() == "write_file";
        Ok(if is_write {
            Verdict::block("no")
        } else {
            Verdict::pass()
        })
    });
    for tools in [
        guarded.build(),
        allowing(&place)
            .configure("write_file", |spec| spec.with_confirmation(true))
            .build(),
        allowing(&place)
            .build()
            .unwrap()
            .view(View::new().deny(["write_file"])),
        ToolManager::builder().toolset(place.files()).build(),
        ToolManager::builder()
            .toolset(place.files().overwrite(Overwrite::Refuse))
            .build(),
        ToolManager::builder()
            .toolset(place.files().writable(false))
            .build(),
    ] {
        let user = User(tools.unwrap());
        user.refused("edit_file", edit("two", "2"), "").await;
        user.refused(
            "write_file",
            json!({"path": "a.txt", "content": "4", "append": true}),
            "",
        )
        .await;
        assert_eq!(place.get("root/a.txt"), "one\ntwo\nthree\n");
    }

    let direct = User::of(place.files().overwrite(Overwrite::Allow).direct_edits(true));
    let direct = User(direct.0.view(View::new().deny(["write_file"])).unwrap());
    direct.text("edit_file", edit("two", "2")).await;
    assert_eq!(place.get("root/a.txt"), "one\n2\nthree\n");
}

/// A program's own.
#[tool(register = false)]
async fn edit_file() -> &'static str {
    "mine"
}

#[tokio::test]
async fn it_gives_way_to_a_programs_own_tool() {
    let place = Place::new();
    let later = allowing(&place).build().unwrap();
    later.add(EditFileTool).unwrap();
    let titled = allowing(&place)
        .tool(EditFileTool)
        .configure("edit_file", |spec| spec.with_title("Own"));
    let titled = titled.build().unwrap();
    assert_eq!(titled.get("edit_file").unwrap().title(), Some("Own"));
    let first = ToolManager::builder()
        .tool(EditFileTool)
        .toolset(place.files());
    for tools in [later, titled, first.build().unwrap()] {
        assert_eq!(User(tools).text("edit_file", json!({})).await, "mine");
    }
}

#[tokio::test]
async fn a_write_never_changes_how_a_file_is_saved_in_silence() {
    let place = Place::new();
    let tools = allowing(&place).build().unwrap();
    let write = async |old: &[u8], content: &str, append: bool| {
        place.put("root/a.txt", old);
        let arguments = json!({"path": "a.txt", "content": content, "append": append});
        tools.call("write_file", &arguments.to_string()).await
    };
    let stray = ["café Zoë 日本\n".as_bytes(), b"bad \xff byte\n"].concat();
    assert!(write(&stray, "Zoë\n", true).await.is_error());
    assert_eq!(fs::read(place.path("root/a.txt")).unwrap(), stray);
    let found = tools.call("list_files", r#"{"regex": "Zoë"}"#).await;
    assert!(found.text().contains("a.txt"), "{}", found.text());

    let replaced = write(b"a\r\nb\r\n", "a\nB\n", false).await;
    assert!(replaced.text().contains("line ends were others"));
    let added = write(b"a", "b\n", true).await;
    assert!(added.text().ends_with("continue its last line."));
}
