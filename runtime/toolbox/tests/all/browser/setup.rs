//! What needs no browser: settings, definitions, and calls that are refused unrun.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};
use tooldef::{Format, ToolManager};
use tooldef_toolbox::address::AddressPolicy;
use tooldef_toolbox::browser::{Browser, BrowserKind, Credential};
use tooldef_toolbox::{CatalogErrorKind, load, load_with};

use crate::user::User;

/// Should a test here start a browser after all, it reaches nothing.
fn closed_in() -> Browser {
    Browser::new().addresses(AddressPolicy::new().deny("*").unwrap())
}

fn with_everything() -> Browser {
    closed_in()
        .credential(
            "shop",
            Credential::new("https://shop.example/login", "ada", "s3cret"),
        )
        .folder(env!("CARGO_TARGET_TMPDIR"))
        .headless(false)
        .evaluate(true)
}

/// Writes the definitions for `.ci/checks/browser-wire`, too.
#[test]
fn the_definition_is_small_and_holds_no_secret_in_any_format() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("browser-wire");
    fs::create_dir_all(&folder).unwrap();
    for (name, browser, limit) in [
        ("usual", Browser::new(), 3400),
        ("full", with_everything(), 4500),
    ] {
        assert!(!format!("{browser:?}").contains("s3cret"));
        let tools = User::of(browser).0;
        for format in Format::all() {
            let text = tools.definitions(format).unwrap().to_string();
            assert!(!text.contains("s3cret") && !text.contains("element_visible"));
            for optional in [
                "evaluate",
                "upload_file",
                "await_human",
                "https://shop.example",
            ] {
                assert_eq!(
                    text.contains(optional),
                    name == "full",
                    "{format}: {optional}"
                );
            }
            assert!(!text.contains(r#""strict":true"#), "{format}");
            fs::write(folder.join(format!("{name}.{format}.json")), text).unwrap();
        }
        let bytes = tools
            .definitions(Format::ANTHROPIC)
            .unwrap()
            .to_string()
            .len();
        assert!(bytes < limit, "{name}: {bytes}");
    }
}

/// The schema is written apart from the types, so this holds the two together.
#[tokio::test]
async fn every_offered_field_is_taken_by_its_action() {
    let user = User::of(with_everything());
    let text = user.0.definitions(Format::GENERIC).unwrap().to_string();
    let tool = &serde_json::from_str::<Value>(&text).unwrap()[0];
    let fields = &tool["parameters"]["$defs"]["step"]["properties"];
    let lines = tool["description"].as_str().unwrap().lines().skip(2);
    let offers = Vec::from_iter(lines.filter_map(|line| line.split_once(')')?.0.split_once('(')));
    assert_eq!(offers.len(), 23);
    for (action, names) in offers {
        let mut step = json!({ "action": action });
        for name in names
            .split_whitespace()
            .map(|name| name.trim_end_matches('?'))
        {
            step[name] = match (name, fields[name]["type"].as_str().unwrap()) {
                ("actions", _) => json!([{"action": "back"}]),
                ("cookies", _) => json!([{"name": "a", "value": "a", "domain": "a", "path": "a"}]),
                (_, "string") => fields[name]["enum"][0].as_str().unwrap_or("a").into(),
                (_, "array") => json!(["a"]),
                (_, "boolean") => json!(true),
                (_, "object") => json!({}),
                _ => json!(1),
            };
        }
        // Steps are read in order, so a complaint about the second clears the first.
        let steps = json!({"steps": [step, {"action": "navigate"}]});
        user.refused("browser", steps, "steps[1]: navigate: missing field `url`")
            .await;
    }
}

#[tokio::test]
async fn a_faulty_plan_is_refused_before_a_browser_starts() {
    let user = User::of(closed_in());
    let repeat = |step: Value| json!({"action": "loop", "iterations": 1, "actions": [step]});
    let back = json!({"action": "back"});
    let off = "JavaScript is turned off";
    for (step, cause) in [
        (
            json!({"action": "evaluate", "script": "1"}),
            "steps[0].action",
        ),
        (json!({"action": "wait", "custom_script": "1"}), off),
        (
            json!({"action": "loop", "condition": "1", "actions": [back]}),
            off,
        ),
        (
            json!({"action": "click", "selector": "a", "url": "b"}),
            "unknown field `url`, expected one of `selector`",
        ),
        (
            repeat(json!({"action": "fill", "selector": "a"})),
            "steps[0].actions[0]: fill: missing field `value`",
        ),
        (
            repeat(repeat(repeat(repeat(back.clone())))),
            "nest at most 3 deep",
        ),
        (
            json!({"action": "loop", "iterations": 101, "actions": [back]}),
            "at most 100 rounds",
        ),
        (
            json!({"action": "loop", "actions": [back]}),
            "needs `iterations` or `values`",
        ),
        (
            json!({"action": "loop", "iterations": 1, "actions": []}),
            "needs `actions`",
        ),
        (
            json!({"action": "wait", "timeout": 1e300}),
            "needs a `condition` or a `duration`",
        ),
        (
            json!({"action": "wait", "condition_type": "url_is", "timeout": -1}),
            "missing field `condition`",
        ),
        (
            json!({"action": "select", "selector": "a"}),
            "needs `value`, `text` or `index`",
        ),
        (
            json!({"action": "press_key", "keys": ["Entr"]}),
            "`Entr` is not a key",
        ),
        (
            json!({"action": "screenshot", "output_path": "a.png"}),
            "there is no folder",
        ),
        (
            json!({"action": "authenticate", "credential": "bank"}),
            "no credential \"bank\"",
        ),
        (
            json!({"action": "authenticate", "username": "a"}),
            "`username` and `password`",
        ),
    ] {
        user.refused("browser", json!({"steps": [step]}), cause)
            .await;
    }
    user.refused("browser", json!({"steps": vec![back; 101]}), "100")
        .await;
    let selectors = json!([{"name": "a", "selector": "a", "extract_type": "attribute"}]);
    let cause = "Nothing was run. selectors[0]: missing field `attribute`";
    user.refused(
        "browser",
        json!({"steps": [], "selectors": selectors}),
        cause,
    )
    .await;
}

#[test]
fn settings_that_cannot_work_fail_the_build() {
    let new = Browser::new;
    for (browser, cause) in [
        (
            new().driver("no-such-driver"),
            "cannot find no-such-driver; install it, or set `driver`",
        ),
        (new().binary("./no-such-browser"), "set `binary`"),
        (new().folder("no-such-folder"), "cannot open the folder"),
        (
            new().kind(BrowserKind::Firefox).device("Pixel 7"),
            "only Chrome and Edge",
        ),
        (
            new().kind(BrowserKind::Safari).arguments(["-a"]),
            "Safari takes no",
        ),
        (
            new().arguments(["--no-proxy-server"]),
            "past the address policy",
        ),
        (
            new().remote("ftp://ada:s3cret@grid.test"),
            "must be an http or https URL",
        ),
        (
            new().credential("a", Credential::new("shop", "ada", "s3cret")),
            "`a` needs a site",
        ),
    ] {
        let error = ToolManager::builder()
            .toolset(browser)
            .build()
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(cause) && !error.contains("s3cret"),
            "{error}"
        );
    }
}

#[test]
fn it_loads_by_name() {
    let offered = |tools| {
        User::of(tools)
            .0
            .definitions(Format::GENERIC)
            .unwrap()
            .to_string()
    };
    assert!(!offered(load("Browser").unwrap()).contains("evaluate"));
    let login = |login: Value| json!({"credentials": {"shop": login}, "evaluate": true});
    let good = login(json!({"site": "https://a.test", "username": "ada", "password_env": "PATH"}));
    let text = offered(load_with("browser", good).unwrap());
    assert!(text.contains("evaluate(") && text.contains("Credential shop is for https://a.test"));
    for (settings, kind, cause) in [
        (
            json!({"kind": "lynx"}),
            CatalogErrorKind::InvalidSettings,
            "`firefox`",
        ),
        (
            login(json!({"site": "a", "username": "a", "password": 31337})),
            CatalogErrorKind::InvalidSettings,
            "shop.password",
        ),
        (
            login(json!({"site": "a", "username": "a", "password_env": "31337"})),
            CatalogErrorKind::Setup,
            "no environment variable",
        ),
        (
            login(json!({"site": "a", "username": "a"})),
            CatalogErrorKind::Setup,
            "either `password`",
        ),
    ] {
        let error = load_with("browser", settings).unwrap_err();
        let text = error.to_string();
        assert!(
            error.kind() == kind && text.contains(cause) && !text.contains("31337"),
            "{text}"
        );
    }
}

/// A stand-in for Selenium, which hears what is asked for and has no such browser.
#[tokio::test]
async fn a_remote_server_is_asked_for_each_kind_with_its_login() {
    for (kind, name, options) in [
        ("edge", "MicrosoftEdge", Some("ms:edgeOptions")),
        ("firefox", "firefox", Some("moz:firefoxOptions")),
        ("safari", "safari", None),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!(
            "http://ada:s3cret%21@{}/wd/hub",
            listener.local_addr().unwrap()
        );
        let server = std::thread::spawn(move || {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let mut bodies =
                serde_json::Deserializer::from_reader(&mut stream).into_iter::<Value>();
            let body = bodies.next().unwrap().unwrap();
            let refusal = json!({"value": {"error": "session not created", "message": "No such node\nBuild info: 4"}});
            write!(
                stream.get_mut(),
                "HTTP/1.1 500 No\r\nConnection: close\r\n\r\n{refusal}"
            )
            .unwrap();
            (head, body)
        });
        let user = User::of(load_with("browser", json!({"kind": kind, "remote": url})).unwrap());
        user.refused(
            "browser",
            json!({"steps": []}),
            "did not start: No such node.",
        )
        .await;
        let (head, body) = server.join().unwrap();
        assert!(
            head.starts_with("POST /wd/hub/session ") && head.contains("Basic YWRhOnMzY3JldCE="),
            "{head}"
        );
        let wanted = &body["capabilities"]["alwaysMatch"];
        assert_eq!(wanted["browserName"], name);
        assert!(options.is_none_or(|key| wanted[key]["args"].to_string().contains("-headless")));
    }
}
