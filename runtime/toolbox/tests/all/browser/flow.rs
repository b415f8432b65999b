//! Whole errands: logging in, and files.

use std::fs;

use serde_json::json;
use tooldef_toolbox::browser::{Browser, BrowserKind, Credential};

use super::site::{PASSWORD, Site, USERNAME};
use super::{assert_skipped, attempt, call, click, go, read, report};

async fn log_in_filter_paginate_extract_and_download(site: &Site, browser: Browser) {
    let folder = tempfile::tempdir().unwrap();
    let arguments = json!({
        "steps": [
            go(site.url("/products")),
            {"action": "authenticate", "credential": "shop"},
            {"action": "wait", "condition_type": "title_contains", "condition": "Products", "timeout": 60},
            {"action": "select", "selector": "[name=kind]", "value": "Teas"},
            {"action": "click", "selector": "Filter", "selector_type": "text", "wait_for": "#page-tea0"},
            {"action": "loop", "iterations": 3, "actions": [
                {"action": "get_text", "selector": ".product", "multiple": true, "extract_name": "teas"},
                {"action": "click", "selector": "//a[.='Next']", "selector_type": "xpath", "wait_after_click": "#page-tea{i+1} ~ a"},
            ]},
            {"action": "back", "wait_for": "#page-tea2"},
            click("#export"),
            {"action": "wait_for_download", "filename_pattern": "*.csv"},
        ],
        "selectors": [
            {"name": "user", "selector": "#user"},
            {"name": "last", "selector": "li", "extract_type": "attribute", "attribute": "data-name", "multiple": true},
            {"name": "html", "selector": "Sencha", "selector_type": "text", "extract_type": "html"},
            {"name": "absent", "selector": "table"},
        ],
    });
    let result = call(browser.folder(folder.path()), arguments).await;
    let teas = ["Assam", "Ceylon", "Earl Grey", "Oolong", "Sencha"];
    let expected = json!({
        "url": site.url("/products?kind=tea&page=2"),
        "title": "Products",
        "data": {
            "teas": teas,
            "downloads": [{"file": "products.csv", "bytes": 36}],
            "user": "Logged in as [hidden]",
            "last": ["Sencha"],
            "html": r#"<li class="product" data-name="Sencha">Sencha</li>"#,
            "absent": null,
        },
    });
    assert_eq!(report(&result), expected);
    let saved = fs::read_to_string(folder.path().join("products.csv"));
    assert_eq!(saved.unwrap(), teas.join("\n"));
}

#[tokio::test]
async fn an_errand_in_chromium() {
    let site = Site::start();
    log_in_filter_paginate_extract_and_download(&site, site.browser()).await;
}

#[tokio::test]
#[ignore = "needs Firefox and geckodriver on the PATH, and Debian has no geckodriver"]
async fn an_errand_in_firefox() {
    let site = Site::start();
    let firefox = site.browser().kind(BrowserKind::Firefox);
    log_in_filter_paginate_extract_and_download(&site, firefox).await;
}

#[tokio::test]
async fn a_credential_goes_only_to_its_site_and_never_comes_back() {
    let site = Site::start();
    let two_pages = site.page(
        "<input id=who onkeydown='if (event.key == `Enter`) word.hidden = false'>\
         <input id=word type=password hidden><p id=echo></p>\
         <a id=send href=# onclick='echo.textContent = document.title = word.value;\
           location.hash = encodeURIComponent(who.value + ` ` + word.value); return false'>Send</a>",
    );
    let log_in = json!({"action": "authenticate", "credential": "shop"});
    let basic = |name| json!({"action": "authenticate", "method": "basic", "credential": name, "url": site.url("/basic")});
    let steps = json!([
        // The same server, under another origin.
        go(format!("http://shop.test:{}/login", site.port)),
        attempt(json!([log_in])),
        attempt(json!([{"action": "authenticate", "credential": "shop", "method": "basic",
            "url": format!("http://shop.test:{}/basic", site.port)}])),
        {"action": "authenticate", "username": USERNAME, "password": PASSWORD, "wait_for": "#user"},
        go(site.url("/login")),
        attempt(json!([{"action": "authenticate", "credential": "shop", "password_selector": "#username"}])),
        attempt(json!([basic("wrong")])),
        basic("shop"),
        {"action": "click", "selector": "a"},
        {"action": "wait", "condition": "url_contains", "value": "again", "timeout": 60},
        read("p", "basic"),
        go(two_pages),
        {"action": "authenticate", "credential": "shop", "enter_on_username": true,
            "username_selector": "#who", "password_selector": "#word", "submit_selector": "#send"},
        {"action": "get_html", "selector": "#echo"},
        {"action": "evaluate", "script": "return [who.value.length, word.value.length]"},
        attempt(json!([{"action": "evaluate", "script": "throw Error(document.title)"}])),
    ]);
    let wrong = Credential::new(site.url(""), USERNAME, "mistaken");
    let browser = site.browser().credential("wrong", wrong).evaluate(true);
    let result = call(browser, json!({ "steps": steps })).await;
    let report = report(&result);
    let elsewhere = format!(
        "the credential is for {}, not for http://shop.test",
        site.url("")
    );
    let causes = [
        &elsewhere,
        &elsewhere,
        "only into a password field",
        "did not take the login",
        "[hidden]",
    ];
    assert_skipped(&report, &causes);
    let data = json!({
        "basic": "Welcome, [hidden]",
        "extracted_html": r#"<p id="echo">[hidden]</p>"#,
        "result": [0, 0],
    });
    assert_eq!(
        (&report["data"], &report["title"]),
        (&data, &json!("[hidden]"))
    );
    assert!(
        report["url"]
            .as_str()
            .unwrap()
            .ends_with("#[hidden]%20[hidden]")
    );
    assert!(!result.text().contains("s3cret") && !result.text().contains("lovelace"));
    assert_eq!(site.count("/session"), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn files_stay_in_their_folder() {
    use std::os::unix::fs::symlink;

    let (site, outer) = (Site::start(), tempfile::tempdir().unwrap());
    let (outer, root) = (outer.path(), outer.path().join("root"));
    fs::create_dir(&root).unwrap();
    for (name, content) in [
        ("root/a.txt", "first"),
        ("root/b é.txt", "second"),
        ("private", "no"),
    ] {
        fs::write(outer.join(name), content).unwrap();
    }
    fs::write(root.join("large"), [0; 9000]).unwrap();
    fs::write(root.join("script.js"), "return arguments[0] * 2").unwrap();
    symlink("../private", root.join("link")).unwrap();
    symlink("..", root.join("out")).unwrap();
    symlink("../planted", root.join("trap.txt")).unwrap();
    let private = outer.join("private");
    let fetch = |name: &str, size: u32| go(site.url(&format!("/file?name={name}&size={size}")));
    let steps = json!([
        go(site.url("/widgets")),
        {"action": "loop", "values": ["../private", "link", private, "large"], "break_on_error": false,
            "actions": [{"action": "upload_file", "selector": "#file", "file_path": "{value}"}]},
        attempt(json!([{"action": "fill", "selector": "#file", "value": private}])),
        {"action": "upload_file", "selector": "#file", "file_paths": ["a.txt", "b é.txt"], "wait_after_upload": "li + li"},
        {"action": "evaluate", "script_file": "script.js", "args": [21]},
        {"action": "screenshot", "selector": "#box", "output_path": "shots", "output_name": "box", "return_base64": false},
        fetch("a.txt", 1),
        {"action": "wait_for_download"},
        fetch("trap.txt", 0),
        {"action": "wait_for_download"},
        fetch("c.txt", 3),
        attempt(json!([{"action": "wait_for_download", "move_to": "out/planted"}])),
        attempt(json!([{"action": "wait_for_download", "download_path": ".."}])),
        {"action": "wait_for_download", "move_to": "new/d.txt"},
        fetch("gone.txt", 4),
        {"action": "wait_for_download", "delete_after": true},
        fetch("huge.txt", 9000),
        attempt(json!([{"action": "wait_for_download"}])),
    ]);
    let selectors = json!([{"name": "uploaded", "selector": "li", "multiple": true}]);
    let browser = site
        .browser()
        .folder(&root)
        .max_file_bytes(8000)
        .evaluate(true);
    let result = call(browser, json!({"steps": steps, "selectors": selectors})).await;
    let report = report(&result);
    let (outside, large) = ("leads outside the root", "larger than 8000 bytes");
    let causes = [
        outside,
        outside,
        outside,
        large,
        "only upload_file",
        outside,
        outside,
        large,
    ];
    assert_skipped(&report, &causes);
    let data = json!({
        "result": 42,
        "screenshots": ["shots/box.png"],
        "downloads": [
            {"file": "a-2.txt", "bytes": 1},
            {"file": "trap-2.txt", "bytes": 0},
            {"file": "new/d.txt", "bytes": 3},
            {"file": "gone.txt", "bytes": 4},
        ],
        "uploaded": ["a.txt: first", "b é.txt: second"],
    });
    assert_eq!(report["data"], data);
    assert!(result.media().is_empty());
    let content = |name| fs::read(root.join(name)).unwrap();
    assert_eq!(
        (content("a.txt"), content("new/d.txt")),
        (b"first".into(), b"xxx".into())
    );
    assert!(content("shots/box.png").starts_with(b"\x89PNG"));
    assert!(!root.join("gone.txt").exists() && !root.join("huge.txt").exists());
    assert_eq!(fs::read_dir(outer).unwrap().count(), 2);
}
