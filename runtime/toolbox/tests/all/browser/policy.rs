//! Where the browser may go. What is closed to it is a second server of the test's own.

use serde_json::json;
use tooldef_toolbox::browser::BrowserKind;

use super::site::{Site, escape};
use super::{assert_skipped, attempt, call, click, go, read, report};

async fn reach_for_a_closed_server(kind: BrowserKind) {
    let (site, closed) = (Site::start(), Site::start());
    let (url, port) = (closed.url("/"), closed.port);
    let by_name = format!("http://other.test:{port}/");
    let embeds = site.page(&format!(
        "<img src={url}><iframe src={by_name}></iframe><script src=http://localhost:{port}/></script>\
         <script>Promise.allSettled([fetch('{url}', {{mode: 'no-cors'}}),\
           new Promise((_, no) => (new WebSocket('ws://127.0.0.1:{port}').onerror = no))])\
           .then((all) => document.body.innerHTML = `<p>${{all.map((one) => one.status)}}</p>`)</script>"
    ));
    let arrive = json!({"action": "wait", "condition": "#never", "timeout": 1});
    let steps = json!([
        attempt(json!([go(&url)])),
        attempt(json!([go(&by_name)])),
        attempt(json!([go(site.url(&format!("/redirect?to={}", escape(&url))))])),
        attempt(json!([go(site.page(&format!("<a href={by_name}>Go</a>"))), click("a"), arrive])),
        attempt(json!([go(format!("http://unknown.test:{}/", site.port))])),
        {"action": "loop", "values": ["file:///nowhere", "javascript:1", "chrome://version"],
            "break_on_error": false, "actions": [go("{value}")]},
        go(embeds),
        read("p", "embedded"),
    ]);
    let report = report(&call(site.browser().kind(kind), json!({ "steps": steps })).await);
    let refused = format!(":{port} is not among the hosts that may be reached");
    let scheme = "only http and https";
    let unknown = "the host unknown.test was not found";
    let causes = [
        &refused, &refused, &refused, &refused, unknown, scheme, scheme, scheme,
    ];
    assert_skipped(&report, &causes);
    assert_eq!(report["data"]["embedded"], "rejected,rejected");
    assert_eq!(closed.requests(), [""; 0]);
}

#[tokio::test]
async fn chromium_never_connects_to_a_closed_server() {
    reach_for_a_closed_server(BrowserKind::Chrome).await;
}

#[tokio::test]
#[ignore = "needs Firefox and geckodriver on the PATH, and Debian has no geckodriver"]
async fn firefox_never_connects_to_a_closed_server() {
    reach_for_a_closed_server(BrowserKind::Firefox).await;
}
