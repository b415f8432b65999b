//! What a page does unasked is reported, and a model can find its way by the outline.

use std::time::Duration;

use serde_json::{Value, json};
use tooldef::{Conversation, ToolResult};
use tooldef_toolbox::browser::Credential;

use super::site::{Site, USERNAME};
use super::{assert_skipped, attempt, call, click, failure, go, read, report, turn};
use crate::user::{User, as_script};

fn fill(selector: &str, value: &str) -> Value {
    json!({"action": "fill", "selector": selector, "value": value})
}

#[track_caller]
fn assert_notes(report: &Value, parts: &[&str]) {
    assert_skipped(&json!({"skipped": report["notes"]}), parts);
}

fn outline(report: &Value) -> Vec<&str> {
    let lines = report["outline"].as_array().unwrap().iter();
    lines.map(|line| line.as_str().unwrap()).collect()
}

/// That of the outline's line with this text.
#[track_caller]
fn reference<'a>(report: &'a Value, text: &str) -> &'a str {
    let line = outline(report).into_iter().find(|line| line.contains(text));
    line.unwrap_or_else(|| panic!("{text}: {report}"))
        .split(' ')
        .next()
        .unwrap()
}

async fn send(chat: &Conversation, steps: Value) -> ToolResult {
    chat.call("browser", &json!({ "steps": steps }).to_string())
        .await
}

#[tokio::test]
async fn a_field_holds_what_was_filled_or_the_step_fails() {
    let site = Site::start();
    let form = "<form action=/sent><input type=date name=day><input type=time name=at>\
        <input type=datetime-local name=both><input type=month name=month><input type=week name=week>\
        <input name=code maxlength=3><input type=number step=any name=amount>\
        <input name=phone oninput='value = value.replace(/^(\\d{3})(\\d)/, `$1-$2`)'>\
        <label>City <input name=city required></label><div contenteditable></div>\
        <select onchange='selectedIndex = 0'><option>a<option>b</select><button>Send</button></form>";
    let steps = json!([
        go(site.page(form)),
        attempt(json!([fill("[name=day]", "03/04/2024")])),
        attempt(json!([fill("[name=day]", "2024-02-30")])),
        attempt(json!([{"action": "fill", "selector": "[name=code]", "value": "1234", "press_enter": true}])),
        attempt(json!([fill("[name=amount]", "$1 500")])),
        fill("[name=day]", "2024-03-15"),
        fill("[name=at]", "17:30"),
        fill("[name=both]", "2024-03-15 17:30:00"),
        fill("[name=month]", "2024-03"),
        fill("[name=week]", "2024-W11"),
        fill("[name=amount]", "-1.5"),
        fill("[name=phone]", "5551234"),
        fill("div", "one\ntwo  three"),
        {"action": "select", "selector": "select", "value": "b"},
        click("button"),
        fill("[name=city]", "Oslo"),
        {"action": "fill", "selector": "[name=day]", "value": "2024-03-16", "press_enter": true},
        {"action": "wait", "condition_type": "url_contains", "condition": "/sent?", "timeout": 60},
    ]);
    let report = report(&call(site.browser(), json!({ "steps": steps })).await);
    let date = "a real date written as 2024-03-15";
    assert_skipped(&report, &[date, date, "holds `123`", "holds `1500`"]);
    let notes = [
        "formatted the value as `555-1234`",
        "took back the choice of `b`",
        "steps[14] (click): the form was not sent. City: ",
    ];
    assert_notes(&report, &notes);
    let sent = "/sent?day=2024-03-16&at=17%3A30&both=2024-03-15T17%3A30&month=2024-03&week=2024-W11\
                &code=123&amount=-1.5&phone=555-1234&city=Oslo";
    assert_eq!(report["url"], site.url(sent));
}

#[tokio::test]
async fn dialogs_and_tabs_are_reported_and_can_be_used() {
    let site = Site::start();
    let other = site.page("<p>Other</p><button onclick=window.close()>Close</button>");
    let page = format!(
        "<script>alert('Hello')</script><p></p>\
         <button id=ask onclick='document.querySelector(`p`).append(confirm(`Delete?`), ` `)'>a</button>\
         <button id=name onclick='document.querySelector(`p`).append(prompt(`Name?`)); alert(`Saved`)'>b</button>\
         <a target=_blank href='{other}'>Open</a>"
    );
    let steps = json!([
        go(site.page(&page)),
        click("#ask"),
        {"action": "click", "selector": "#ask", "dialog": "accept"},
        click("#ask"),
        {"action": "click", "selector": "#name", "dialog_text": "Ada"},
        click("a"),
        {"action": "wait", "duration": 2},
        read("p", "first"),
        attempt(json!([{"action": "get_text", "tab": 3}])),
        {"action": "get_text", "selector": "p", "extract_name": "second", "tab": 2},
        click("button"),
        {"action": "wait", "duration": 2},
    ]);
    let report = report(&call(site.browser(), json!({ "steps": steps })).await);
    assert_eq!(
        report["data"],
        json!({"first": "false true false Ada", "second": "Other"})
    );
    let notes = [
        "a prompt): Hello",
        "steps[1] (click): a dialog was dismissed",
        "steps[2] (click): a dialog was accepted: Delete?",
        "steps[3] (click): a dialog was dismissed",
        "accepted: Name?",
        "accepted: Saved",
        &format!("tab 2 opened at {other}"),
        "tab 2 closed, so steps go on in tab 1",
    ];
    assert_notes(&report, &notes);
    assert_skipped(&report, &["no tab 3 is open"]);
}

#[tokio::test]
async fn a_failed_login_is_reported_and_a_user_name_stays_in_links() {
    let site = Site::start();
    let scripted = "<form onsubmit='this.append(`Locked out`); return false'><input id=username><input type=password><input type=submit></form>";
    let short = "<input id=username maxlength=2><input type=password>";
    let log_in = |url: String| json!({"action": "authenticate", "credential": "admin", "url": url});
    let steps = json!([
        attempt(json!([log_in(site.url("/login"))])),
        attempt(json!([log_in(site.page(short))])),
        log_in(site.page(scripted)),
        go(site.page("<p>Hello admin</p><a href=/admin/users>Users</a>")),
    ]);
    let browser =
        (site.browser()).credential("admin", Credential::new(site.url(""), "admin", "mistaken"));
    let report = report(&call(browser, json!({ "steps": steps })).await);
    let refused = "did not take the login. The page says: Wrong password";
    assert_skipped(&report, &[refused, "did not take the credential"]);
    assert_notes(
        &report,
        &["still asks for a password. The page says: Locked out"],
    );
    assert_eq!(report["data"]["text"], "Hello [hidden]\n\nUsers");
    assert!(
        outline(&report)[0].ends_with("link: Users -> /admin/users"),
        "{report}"
    );
}

#[tokio::test]
async fn a_reference_finds_its_control_in_a_new_browser_or_finds_none() {
    let site = Site::start();
    let page = |rows: &[&str]| {
        let row =
            |name| format!("<li>{name} <button onclick='log.append(`{name} `)'>Delete</button>");
        let links =
            "for (let i = 0; i < 500; i++) document.write(`<p><a href=/${i}>Link ${i}</a>`)";
        site.page(&format!(
            "<h1>Stock</h1><p id=log></p><ul>{}</ul><label>Email <input type=email value=a@b.test required></label>\
             <input type=password placeholder=Word value=secret><button hidden>Unseen</button>\
             <label><input type=checkbox hidden onchange='log.append(`ticked `)'>Agree</label>\
             <label>Size <select><option>S<option selected>M</select></label><p role=alert>Sold out</p>\
             <div><template shadowrootmode=open><i style=cursor:pointer onclick='log.append(`inner`)'>Inner</i></template></div>\
             <script>{links}</script>",
            String::from_iter(rows.iter().map(row))
        ))
    };
    let steps = json!([go(page(&["Tea", "Rice", "Salt"])), {"action": "click", "selector": "#no", "timeout": 0}]);
    let (_, first) = failure(&call(site.browser(), json!({ "steps": steps })).await);
    let lines = outline(&first);
    let without_reference = |line: &&str| {
        line.strip_prefix('@')
            .map_or(*line, |line| &line[6..])
            .to_owned()
    };
    assert_eq!(
        Vec::from_iter(lines[..11].iter().map(without_reference)),
        [
            "heading: Stock",
            "button: Delete in: Tea Delete",
            "button: Delete in: Rice Delete",
            "button: Delete in: Salt Delete",
            "email: Email = a@b.test (required)",
            "password: Word (filled)",
            "checkbox: Agree",
            "select: Size = M of S | M",
            "alert: Sold out",
            "button: Inner",
            "link: Link 0 -> /0",
        ]
    );
    assert!(lines.last().unwrap().contains("more; scroll"));
    assert!(first["outline"].to_string().len() < 4200);

    let steps = json!([
        go(page(&["Salt", "Rice", "Flour"])),
        attempt(json!([{"action": "click", "selector": reference(&first, "Tea"), "timeout": 0}])),
        click(reference(&first, "Salt")),
        click(reference(&first, "Agree")),
        click(reference(&first, "Inner")),
        fill(reference(&first, "Email"), "c@d.test"),
        read("#log", "log"),
        {"action": "scroll", "direction": "bottom"},
    ]);
    let second = report(&call(site.browser(), json!({ "steps": steps })).await);
    assert_skipped(&second, &["no visible element matches `@"]);
    assert_eq!(second["data"]["log"], "Salt ticked inner");
    reference(&second, "Link 499");
}

#[tokio::test]
async fn a_conversation_keeps_its_login_and_shares_it_with_no_other() {
    let (_turn, site) = (turn().await, Site::start());
    let browser = site.browser().keep_open(Duration::from_secs(600));
    let tools = User::of(browser.max_kept_open(1)).0;
    let (chat, other) = (tools.conversation(), tools.conversation());
    let log_in =
        json!([go(site.url("/products")), {"action": "authenticate", "credential": "shop"}]);
    let first = report(&send(&chat, log_in).await);
    assert_notes(&first, &["a new browser"]);
    failure(&send(&chat, json!([click("a[")])).await);
    let result = send(&chat, json!([click(reference(&first, "Next"))])).await;
    let next = report(&result);
    assert_notes(&next, &[]);
    assert_eq!(next["url"], site.url("/products?kind=&page=1"));
    assert!(result.text().contains("Logged in as [hidden]") && !result.text().contains(USERNAME));

    let visit = json!([go(site.url("/products"))]);
    assert_eq!(
        report(&send(&other, visit.clone()).await)["title"],
        "Log in"
    );
    // There was room for one.
    let later = report(&send(&chat, visit).await);
    assert_notes(&later, &["a new browser"]);
    assert_eq!(later["title"], "Log in");
}

#[tokio::test]
async fn a_script_gets_no_text_in_part() {
    let (_turn, site) = (turn().await, Site::start());
    let steps = json!({"steps": [go(site.page(&"word ".repeat(50)))]});
    let outcome = as_script(site.browser().max_output_bytes(100), "browser", steps).await;
    assert!(outcome.unwrap_err().contains("over 100 bytes"));
}
