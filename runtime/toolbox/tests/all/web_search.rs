//! The search tool, against stand-in servers.

use std::time::Duration;

use serde_json::{Value, json};
use tooldef::ToolError;
use tooldef_toolbox::web_search::{Backend, DuckDuckGo, Hit, Query, Searxng, WebSearch};
use tooldef_toolbox::{load, load_with};

use crate::stand_in::{Reply, StandIn};
use crate::user::User;

const TOOL: &str = "web_search";

fn tea() -> Value {
    json!({"query": "tea"})
}

fn result(class: &str, href: &str, title: &str, snippet: &str) -> String {
    format!(
        r#"<div class="result results_links results_links_deep {class} ">
          <div class="links_main links_deep result__body">
            <h2 class="result__title"><a rel="nofollow" class="result__a" href="{href}">{title}</a></h2>
            <div class="result__extras"><a class="result__url" href="{href}">shown.test</a></div>
            <a class="result__snippet" href="{href}">{snippet}</a><div class="clear"></div>
        </div></div>"#
    )
}

fn page(results: &str) -> Reply {
    let body =
        format!(r#"<html><body><div id="links" class="results">{results}</div></body></html>"#);
    Reply::typed("text/html; charset=UTF-8", body)
}

async fn duckduckgo(reply: Reply) -> (StandIn, User) {
    let engine = StandIn::always(reply).await;
    let user = User::once(WebSearch::new(DuckDuckGo::at(&engine.url("")).unwrap()));
    (engine, user)
}

async fn searxng(reply: Reply) -> (StandIn, User) {
    let engine = StandIn::always(reply).await;
    let user = User::once(WebSearch::new(Searxng::at(&engine.url("/sx/")).unwrap()));
    (engine, user)
}

#[tokio::test]
async fn duckduckgo_gives_unwrapped_links_and_no_ads() {
    let wrapped = |target: &str| format!("//duckduckgo.com/l/?uddg={target}&amp;rut=0f");
    let green = wrapped("https%3A%2F%2Ftea.test%2Fgr%25C3%25BCn%3Fa%3D1%26b%3D2");
    let hidden_ad = wrapped("https%3A%2F%2Fduckduckgo.com%2Fy.js%3Fad_domain%3Dshop.test");
    let results = [
        result("result--ad", "https://shop.test/", "Buy", "Now"),
        result("web-result", &hidden_ad, "Buy", "Now"),
        result(
            "web-result",
            &green,
            "Green <b>tea</b> &amp; you",
            "It&#x27;s\n <b>good</b>.",
        ),
        result("web-result", &green, "Again", ""),
        result("web-result", "javascript:go()", "Script", ""),
        result(
            "web-result",
            "https://b.test/l/?uddg=x",
            "Bots",
            "anomaly-modal challenge-form",
        ),
    ];
    let (engine, user) = duckduckgo(page(&results.concat())).await;
    let expected = json!({"results": [
        {"title": "Green tea & you", "url": "https://tea.test/gr%C3%BCn?a=1&b=2", "snippet": "It's good."},
        {"title": "Bots", "url": "https://b.test/l/?uddg=x", "snippet": "anomaly-modal challenge-form"},
    ]});
    assert_eq!(user.json(TOOL, tea()).await, expected);
    user.json(TOOL, json!({"query": "!w thé&kl=x", "region": "FR-fr"}))
        .await;
    assert_eq!(engine.lines(), ["POST /html/"; 2]);
    let bodies: Vec<_> = engine
        .requests()
        .into_iter()
        .map(|seen| seen.body)
        .collect();
    assert_eq!(
        bodies,
        [
            "q=tea&b=&kl=wt-wt",
            "q=%27%21w%27+th%C3%A9%26kl%3Dx&b=&kl=fr-fr"
        ]
    );
}

#[tokio::test]
async fn only_a_page_that_says_so_means_no_results() {
    let none =
        r#"<div class="result result--no-result"><span class="no-results">Nothing.</span></div>"#;
    let (_engine, user) = duckduckgo(page(none)).await;
    assert_eq!(user.json(TOOL, tea()).await, json!({"results": []}));

    for (reply, cause, transient, wait) in [
        (
            page(r#"<form id="challenge-form"></form>"#),
            "did not search",
            false,
            None,
        ),
        (
            page(r#"<div class="anomaly-modal__title">Ducks?</div>"#),
            "did not search",
            false,
            None,
        ),
        (Reply::new(202, ""), "did not search", false, None),
        (
            Reply::new(403, "").header("retry-after", "90"),
            "did not search",
            true,
            Some(90),
        ),
        (
            Reply::new(429, "").header("retry-after", "4"),
            "429",
            true,
            Some(4),
        ),
        (Reply::new(502, ""), "502", true, None),
        (
            page("<article>A new look</article>"),
            "not a page of results",
            false,
            None,
        ),
    ] {
        let (_engine, user) = duckduckgo(reply).await;
        let error = user.error(TOOL, tea(), cause).await;
        assert_eq!(error.is_transient(), transient, "{cause}");
        assert_eq!(error.retry_after(), wait.map(Duration::from_secs));
    }
}

#[tokio::test]
async fn searxng_is_asked_for_json_in_the_regions_language() {
    let found = json!({
        "query": "tea", "number_of_results": 0, "answers": [], "unresponsive_engines": [["brave", "timeout"]],
        "results": [
            {"url": "https://tea.test/", "title": "Vec<T>", "content": "Leaves.", "engine": "bing", "score": 2.0},
            {"url": null, "title": "A table"},
            {"url": "https://pot.test/", "title": "Pots", "content": null},
        ],
    });
    let (engine, user) = searxng(Reply::json(200, found)).await;
    let expected = json!({"results": [
        {"title": "Vec<T>", "url": "https://tea.test/", "snippet": "Leaves."},
        {"title": "Pots", "url": "https://pot.test/", "snippet": ""},
    ]});
    for (region, language) in [
        ("wt-wt", "all"),
        ("ca-fr", "fr-CA"),
        ("uk-en", "en-GB"),
        ("tw-tzh", "zh-TW"),
        ("xl-es", "es"),
    ] {
        let arguments = json!({"query": "tea", "region": region});
        assert_eq!(user.json(TOOL, arguments).await, expected);
        let line = format!("GET /sx/search?q=tea&format=json&language={language}");
        assert_eq!(engine.lines().pop(), Some(line));
    }
    let accepted = |at: usize| engine.requests()[at].headers["accept-language"].clone();
    assert_eq!([accepted(0), accepted(1)], ["*", "fr-CA"]);
    let one = user.json(TOOL, json!({"query": "tea", "num_results": 1}));
    assert_eq!(one.await["results"], json!([expected["results"][0]]));
}

#[tokio::test]
async fn no_word_reaches_searxng_as_a_command() {
    let (engine, user) = searxng(Reply::json(200, json!({"results": []}))).await;
    let query = "shoes <0 :has() !!g a<b site:c\u{1F}<5";
    user.json(TOOL, json!({ "query": query })).await;
    let line = engine.lines().remove(0);
    let mut pairs = url::form_urlencoded::parse(line.split_once('?').unwrap().1.as_bytes());
    let sent = pairs.next().unwrap().1;
    assert_eq!(sent, "shoes '<0' ':has()' '!!g' a<b site:c '<5'");
}

#[tokio::test]
async fn searxngs_failures_are_not_taken_for_no_results() {
    let (_engine, user) = searxng(Reply::json(200, json!({"results": []}))).await;
    assert_eq!(user.json(TOOL, tea()).await, json!({"results": []}));

    let blocked = json!({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]});
    for (reply, cause, transient) in [
        (Reply::json(200, blocked), "(bing: CAPTCHA)", true),
        (Reply::new(403, ""), "search.formats", false),
        (Reply::new(429, "Too Many Requests"), "429", true),
        (
            Reply::json(400, json!({"error": "No query"})),
            "It said: No query",
            false,
        ),
        (page("Are you a person?"), "perhaps a challenge", false),
        (
            Reply::json(200, json!({})),
            "missing field `results`",
            false,
        ),
        (
            Reply::new(200, vec![b' '; (4 << 20) + 1]),
            "larger than",
            false,
        ),
    ] {
        let (_engine, user) = searxng(reply).await;
        let error = user.error(TOOL, tea(), cause).await;
        assert_eq!(error.is_transient(), transient, "{cause}");
    }
}

#[test]
fn the_description_says_how_many_results_can_be_had() {
    for (top_k, limits) in [
        (5, "At most 20 results; by default 5,"),
        (30, "At most 30 results; by default 30,"),
    ] {
        let user = User::of(WebSearch::new(Wordy).top_k(top_k));
        let description = user.0.list()[0].description().to_owned();
        assert!(description.contains(limits), "{description}");
    }
}

struct Wordy;

impl Backend for Wordy {
    async fn search(&self, query: &Query) -> Result<Vec<Hit>, ToolError> {
        if query.text() == "wait" {
            std::future::pending::<()>().await;
        }
        let title = format!("{}\x1B{} {}", query.text(), query.top_k(), query.region());
        let hit = |n| Hit::new(&title, format!("https://{n}.test/")).with_snippet("é".repeat(999));
        Ok((0..50).map(hit).collect())
    }
}

#[tokio::test(start_paused = true)]
async fn any_backend_is_bounded_in_hits_text_and_time() {
    let user = User::once(WebSearch::new(Wordy));
    for (top_k, count) in [(None, 5), (Some(2), 2), (Some(99), 20)] {
        let found = user
            .json(TOOL, json!({"query": " tea ", "top_k": top_k}))
            .await;
        let results = found["results"].as_array().unwrap();
        assert_eq!(results.len(), count);
        assert_eq!(results[0]["title"], format!("tea {count} wt-wt"));
        assert_eq!(results[0]["snippet"], "é".repeat(399) + "…");
    }
    user.refused(TOOL, json!({"query": "wait"}), "within 15s")
        .await;
    user.refused(TOOL, json!({"query": " "}), "empty").await;
    user.refused(TOOL, json!({"query": "a", "top_k": 0}), "top_k")
        .await;
    for region in ["en-US", "Norway", "us-e&"] {
        let arguments = json!({"query": "a", "region": region});
        user.refused(TOOL, arguments, "such as us-en").await;
    }
}

#[tokio::test]
async fn it_loads_by_name_with_settings() {
    assert_eq!(load("Web_Search").unwrap().len(), 1);
    let results =
        ["a", "b"].map(|name| json!({"url": format!("https://{name}.test/"), "title": name}));
    let engine = StandIn::always(Reply::json(200, json!({"results": results}))).await;
    let base_url = format!("http://ann:secret@{}", engine.host());
    assert!(!format!("{:?}", Searxng::at(&base_url)).contains("secret"));
    let settings =
        json!({"backend": "searxng", "base_url": base_url, "top_k": 1, "region": "no-no"});
    let found = User::of(load_with(TOOL, settings).unwrap())
        .json(TOOL, tea())
        .await;
    assert_eq!(found["results"].as_array().unwrap().len(), 1);
    let request = &engine.requests()[0];
    assert_eq!(request.line, "GET /search?q=tea&format=json&language=nb-NO");
    assert_eq!(request.headers["authorization"], "Basic YW5uOnNlY3JldA==");

    for (settings, cause) in [
        (json!({"backend": "searxng"}), "needs a `base_url`"),
        (json!({"backend": "other"}), "`duckduckgo` or `searxng`"),
        (
            json!({"base_url": "localhost:8888"}),
            "whole http or https URL",
        ),
        (json!({"region": "world"}), "not a region"),
    ] {
        let error = load_with(TOOL, settings).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
