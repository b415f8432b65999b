//! Each action, and the limits of a call.

use serde_json::{Value, json};
use tooldef_toolbox::browser::{Browser, BrowserKind};

use super::site::Site;
use super::{assert_skipped, attempt, call, click, failure, go, read, report};

fn evaluate(script: &str, name: &str) -> Value {
    json!({"action": "evaluate", "script": script, "extract_name": name})
}

async fn use_every_widget(site: &Site, browser: Browser) {
    let hostile = r#"'"); note("injected"); //"#;
    let steps = json!([
        go(site.page("<script src=/cached.js></script>")),
        {"action": "refresh"},
        evaluate("return document.title", "titles"),
        {"action": "refresh", "hard": true},
        evaluate("return document.title", "titles"),
        go(site.url("/widgets")),
        {"action": "wait", "condition_type": "url_is", "condition": site.url("/widgets"), "timeout": 60000},
        {"action": "click", "selector": "#mouse", "click_type": "double"},
        {"action": "loop", "values": [r#"It's "quoted""#], "actions": [
            {"action": "click", "selector": "{value}", "selector_type": "text"},
            {"action": "click", "selector": "//button[.='{value} too']", "selector_type": "xpath"},
        ]},
        click("#arm"),
        click("#late"),
        {"action": "hover", "selector": "#menu"},
        {"action": "wait", "condition": "element_visible", "selector": "#menu span", "timeout": 60},
        {"action": "fill", "selector": "Your name", "selector_type": "text", "value": "Åse"},
        {"action": "fill", "selector": "#line", "value": " 😀!", "clear_first": false, "press_enter": true},
        {"action": "fill", "selector": "#lines", "value": format!("one\n{hostile}")},
        {"action": "press_key", "keys": ["x", "Escape", "ctrl+a"], "target": "#keys"},
        {"action": "press_key", "keys": ["Control", "ArrowLeft"], "sequential": false},
        {"action": "select", "selector": "#size", "value": "m"},
        {"action": "select", "selector": "#size", "by": "index", "index": 2, "blur_after": true},
        {"action": "select", "selector": "#size", "text": "Small"},
        {"action": "scroll", "direction": "top"},
        {"action": "scroll", "amount": 700, "smooth": false},
        {"action": "scroll", "direction": "up", "amount": 200},
        {"action": "scroll", "selector": "#box", "direction": "bottom"},
        evaluate("return [scrollY, box.scrollTop]", "scrolled"),
        {"action": "scroll", "selector": "#end", "smooth": true},
        {"action": "wait", "condition_type": "custom", "custom_script": "scrollY > 2000", "timeout": 60},
        {"action": "set_cookies", "cookies": [{"name": "a", "value": "1", "httpOnly": true}, {"name": "b", "value": "2"}]},
        {"action": "get_cookies", "names": ["a"], "domain": "127.0.0.1"},
        {"action": "loop", "values": [hostile], "value_name": "text", "actions": [
            {"action": "evaluate", "script": "return ['{text}', await Promise.resolve(arguments[0])]", "args": ["{text}"]},
        ]},
        {"action": "loop", "condition": "!log.textContent.endsWith('/2');", "start_index": 5, "actions": [
            {"action": "evaluate", "script": "note(arguments[0])", "args": ["{i}/{iteration}"], "return_value": false},
        ]},
        {"action": "wait", "condition_type": "simple", "duration": 0.01},
        {"action": "screenshot"},
        {"action": "screenshot", "full_page": false},
        {"action": "screenshot", "selector": "#box"},
        {"action": "click", "selector": "#mouse", "click_type": "right"},
    ]);
    let selectors = json!([
        {"name": "log", "selector": "#log li", "multiple": true},
        {"name": "copy", "selector": "//pre/text()", "selector_type": "xpath"},
    ]);
    let arguments = json!({"steps": steps, "selectors": selectors});
    let result = call(browser.evaluate(true), arguments).await;
    let data = &report(&result)["data"];
    let log = "click, click, double, quoted, longer, late, dismissed, sent Åse 😀!, x, Escape, ^a, \
               ^ArrowLeft, m, l, s, 5/1, 6/2, right";
    assert_eq!(data["log"], json!(Vec::from_iter(log.split(", "))));
    assert_eq!(data["copy"], format!("one\n{hostile}"));
    assert!(
        data["titles"][0].as_str() < data["titles"][1].as_str(),
        "{data}"
    );
    assert_eq!(data["scrolled"], json!([500, 450]));
    assert_eq!(data["result"], json!(["{text}", hostile]));
    let [cookie] = data["cookies"].as_array().unwrap().as_slice() else {
        panic!("{data}");
    };
    assert_eq!(
        (&cookie["value"], &cookie["httpOnly"]),
        (&json!("1"), &json!(true))
    );
    let height = |png: &[u8]| u32::from_be_bytes(png[20..24].try_into().unwrap());
    let heights = Vec::from_iter(result.media().iter().map(|image| height(image.bytes())));
    assert!(
        matches!(heights[..], [3000..4000, 300..1000, 50..=51]),
        "{heights:?}"
    );
}

#[tokio::test]
async fn every_widget_in_chromium() {
    let site = Site::start();
    use_every_widget(&site, site.browser()).await;
}

#[tokio::test]
#[ignore = "needs Firefox and geckodriver on the PATH, and Debian has no geckodriver"]
async fn every_widget_in_firefox() {
    let site = Site::start();
    use_every_widget(&site, site.browser().kind(BrowserKind::Firefox)).await;
}

#[tokio::test]
async fn a_failure_names_its_step_and_keeps_what_was_extracted() {
    let site = Site::start();
    let steps = json!([
        go(site.url("/widgets")),
        read("#end", "early"),
        attempt(json!([click("a[")])),
        attempt(json!([{"action": "select", "selector": "#size", "value": "xl", "timeout": 1}])),
        attempt(json!([{"action": "fill", "selector": "#line", "value": "a\nb"}])),
        attempt(json!([{"action": "click", "selector": "#mouse", "wait_for": "table", "wait_timeout": 0}])),
        attempt(json!([{"action": "navigate", "url": site.url("/never"), "timeout": 1}])),
        go(site.url("/nowhere")),
        {"action": "loop", "values": ["body", "#missing"], "actions": [
            {"action": "get_text", "selector": "{value}", "description": "the price", "timeout": 1},
        ]},
        go(site.url("/too-far")),
    ]);
    let selectors = json!([{"name": "after", "selector": "body"}]);
    let result = call(
        site.browser(),
        json!({"steps": steps, "selectors": selectors}),
    )
    .await;
    let (why, so_far) = failure(&result);
    let expected = "steps[8].actions[0] (get_text: the price) in round 2 failed: timed out: no \
                    element matches `#missing`.";
    assert!(why.ends_with(expected), "{why}");
    let data = json!({"early": "End", "extracted_text": ["No such page"], "after": "No such page"});
    assert_eq!((&so_far["data"], &so_far["status"]), (&data, &json!(404)));
    let causes = [
        "not a valid selector",
        "no option is `xl`; there are `Small`, `Medium`, `Large`",
        "U+000A cannot be typed",
        "it was done, but its wait timed out",
        "the page took too long",
    ];
    assert_skipped(&so_far, &causes);
    assert_eq!(site.count("/too-far"), 0);
}

#[tokio::test]
async fn steps_and_output_are_bounded_and_no_loop_goes_past_that() {
    let site = Site::start();
    let steps = json!([
        go(site.page("<p></p><script>document.body.firstChild.append('é\"'.repeat(1e5))</script>")),
        {"action": "loop", "iterations": 100, "break_on_error": false, "actions": [read("p", "p{i}")]},
    ]);
    let browser = site.browser().max_steps(4).max_output_bytes(110);
    let result = call(browser, json!({ "steps": steps })).await;
    let (why, so_far) = failure(&result);
    assert!(
        why.ends_with("in round 3 failed: a call runs at most 4 steps."),
        "{why}"
    );
    assert_eq!(
        so_far["data"],
        json!({"p0": [format!("{}…", "é\"".repeat(25))]})
    );
    assert_eq!(so_far["truncated"], true);
}

#[tokio::test]
async fn a_device_is_emulated_and_a_bare_visit_gives_the_text() {
    let site = Site::start();
    let page =
        "<script>document.write(screen.width, ' ', /Android/.test(navigator.userAgent))</script>";
    let browser = site.browser().device("Pixel 7");
    let result = call(browser, json!({"steps": [go(site.page(page))]})).await;
    assert_eq!(report(&result)["data"], json!({"text": "412 true"}));
}

/// The page plays the person: it does what each message says, after first doing something else.
async fn wait_for_a_person(kind: BrowserKind) {
    let site = Site::start();
    let person = "<pre id=log></pre><script>
        const press = (key, more) => dispatchEvent(new KeyboardEvent('keydown', {key, ...more}));
        const deeds = {
            button: (banner) => banner.querySelector('button').click(),
            show: () => document.body.append(document.createElement('hr')),
            key: () => press('Y'),
            combo: () => press('Enter', {ctrlKey: true}),
            event: () => document.body.dispatchEvent(new Event('resume')),
            store: () => localStorage.setItem('done', ''),
            flag: () => (window.flag = 1),
        };
        new MutationObserver(([{addedNodes}]) => {
            const banner = document.getElementById('tooldef-banner');
            const deed = banner?.textContent.split(' ')[0];
            if (!deed || banner.seen) return;
            banner.seen = true;
            press('Enter');
            setTimeout(() => { if (deeds[deed]) { log.append(banner.isConnected ? deed : 'early', ' '); deeds[deed](banner) } }, 250);
        }).observe(document.documentElement, {childList: true});
    </script>";
    let event = |message, signals| json!({"action": "await_browser_event", "message": message, "wait_condition": signals});
    let steps = json!([
        go(site.page(person)),
        {"action": "await_human", "message": "button", "condition_type": "manual"},
        {"action": "await_human", "message": "show", "target": "hr"},
        {"action": "await_keypress", "message": "key", "expected_key": "y"},
        {"action": "await_browser_event", "message": "combo"},
        event("button", json!({"show_overlay_button": true})),
        event("event", json!({"custom_event_name": "resume"})),
        event("store", json!({"local_storage_key": "done"})),
        event("flag", json!({"predicate_js": "return window.flag"})),
        attempt(json!([{"action": "await_human", "message": "<b>away</b>", "timeout": 1}])),
    ]);
    // The steps are offered with a window, for which there is no display here.
    let browser = (site.browser().kind(kind))
        .headless(false)
        .arguments(["--headless"]);
    let report = report(&call(browser.evaluate(true), json!({ "steps": steps })).await);
    assert_eq!(
        report["data"]["text"],
        "button show key combo button event store flag"
    );
    assert_skipped(&report, &["timed out: nobody said to go on"]);
}

#[tokio::test]
async fn a_person_is_waited_for_in_chromium() {
    wait_for_a_person(BrowserKind::Chrome).await;
}

#[tokio::test]
#[ignore = "needs Firefox and geckodriver on the PATH, and Debian has no geckodriver"]
async fn a_person_is_waited_for_in_firefox() {
    wait_for_a_person(BrowserKind::Firefox).await;
}
