//! Every URL here is a stand-in's own, even those that must be refused.

mod article;
mod markdown;
mod pdf;

use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use serde_json::{Value, json};
use tooldef_toolbox::address::{AddressPolicy, Resolver};
use tooldef_toolbox::fetch::Fetch;
use tooldef_toolbox::{CatalogErrorKind, load, load_with};

use crate::stand_in::{Reply, StandIn};
use crate::user::{User, as_script};

const TOOL: &str = "fetch_url";

fn fetch(site: &StandIn) -> Fetch {
    let policy = AddressPolicy::new().allow(&site.host()).unwrap();
    Fetch::new().unwrap().addresses(policy)
}

fn at(site: &StandIn, path: &str) -> Value {
    json!({"url": site.url(path)})
}

/// A site with the replies at `/0`, `/1` and so on.
async fn serving(replies: impl IntoIterator<Item = Reply>) -> StandIn {
    let replies: Vec<_> = replies.into_iter().collect();
    StandIn::start(move |request| {
        let name = request.path().rsplit('/').next().unwrap();
        replies[name.parse::<usize>().unwrap()].clone()
    })
    .await
}

fn redirect(to: &str) -> Reply {
    Reply::new(302, "").header("location", to)
}

fn packed(coding: &str, mut encoder: impl Read) -> Reply {
    let mut body = Vec::new();
    encoder.read_to_end(&mut body).unwrap();
    Reply::typed("text/plain", body).header("content-encoding", coding)
}

#[derive(Clone, Default)]
struct Loopback(Arc<AtomicUsize>);

impl Resolver for Loopback {
    async fn resolve(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        self.0.fetch_add(1, Ordering::SeqCst);
        Ok(vec![Ipv4Addr::LOCALHOST.into()])
    }
}

#[tokio::test]
async fn loopback_is_refused_by_default_under_any_name() {
    let site = StandIn::always(Reply::typed("text/plain", "secret")).await;
    let user = User::of(load("Fetch_URL").unwrap());
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:7f00:1]"] {
        let url = format!("http://{host}:{}/", site.port);
        user.refused(TOOL, json!({"url": url}), "loopback").await;
    }
    let policy = AddressPolicy::new().resolver(Loopback::default());
    let user = User::of(Fetch::new().unwrap().addresses(policy));
    let url = format!("http://shop.test:{}/", site.port);
    let cause = "Cannot fetch that: shop.test is at a loopback address";
    user.refused(TOOL, json!({"url": url}), cause).await;
    assert_eq!(site.lines(), [""; 0]);
}

#[tokio::test]
async fn each_hop_connects_to_the_address_of_its_one_look_up() {
    let site = serving([redirect("/1"), Reply::typed("text/plain", "here")]).await;
    let resolver = Loopback::default();
    let policy = AddressPolicy::new().resolver(resolver.clone());
    let user = User::of(fetch(&site).addresses(policy.allow(&site.host()).unwrap()));
    let host = format!("shop.test:{}", site.port);
    let text = (user.text(TOOL, json!({"url": format!("http://{host}/0")}))).await;
    assert_eq!(text, format!("Redirected to: http://{host}/1\n\nhere"));
    assert_eq!(resolver.0.load(Ordering::SeqCst), 2);
    assert_eq!(site.requests()[1].headers["host"], host);
}

#[tokio::test]
async fn redirects_are_judged_and_counted() {
    let closed = StandIn::always(Reply::typed("text/plain", "secret")).await;
    let site = serving([
        redirect(&closed.url("/")),
        redirect("file:///notes.txt"),
        redirect("2"),
        redirect("http://"),
        Reply::new(302, ""),
    ])
    .await;
    let user = User::once(fetch(&site).max_redirects(3));
    let cause = format!("redirect to {}: 127.0.0.1 is at a loop", closed.url("/"));
    user.refused(TOOL, at(&site, "/0"), &cause).await;
    assert_eq!(closed.lines(), [""; 0]);
    user.refused(TOOL, at(&site, "/1"), "only http and").await;
    user.refused(TOOL, at(&site, "/2"), "more than 3").await;
    assert_eq!(site.lines()[2..], ["GET /2"; 4]);
    user.refused(TOOL, at(&site, "/3"), "cannot be read").await;
    user.refused(TOOL, at(&site, "/4"), "302 Found").await;
    let url = format!("http://ann:pw@{}/0", site.host());
    user.refused(TOOL, json!({"url": url}), "password").await;
}

/// Runs itself again in a process whose environment names a proxy.
#[tokio::test]
async fn a_proxy_from_the_environment_is_not_used() {
    let proxy = StandIn::always(Reply::typed("text/plain", "proxied")).await;
    let site = StandIn::always(Reply::typed("text/plain", "direct")).await;
    let text = User::of(fetch(&site)).text(TOOL, at(&site, "/")).await;
    assert_eq!(text, "direct");
    if std::env::var_os("TOOLDEF_TEST_PROXIED").is_some() {
        return;
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again
        .arg("fetch::a_proxy_from_the_environment_is_not_used")
        .env("TOOLDEF_TEST_PROXIED", "1")
        .envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, proxy.url(""))))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    let output = tokio::task::spawn_blocking(move || again.output().unwrap());
    let printed = String::from_utf8(output.await.unwrap().stdout).unwrap();
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}

#[tokio::test]
async fn the_size_is_capped_as_sent_and_as_unpacked() {
    let (fits, over, level) = (&[b'a'; 5000][..], &[b'a'; 5001][..], Compression::fast());
    let site = serving([
        Reply::typed("text/plain", fits),
        packed("gzip", GzEncoder::new(fits, level)),
        packed("deflate", ZlibEncoder::new(fits, level)),
        packed("deflate", DeflateEncoder::new(fits, level)),
        Reply::typed("text/plain", over).stalling(),
        Reply::new(200, "")
            .header("content-length", "5001")
            .stalling(),
        packed("gzip", GzEncoder::new(over, level)),
        packed("gzip", GzEncoder::new(fits, level).take(20)),
        packed("br", fits),
    ])
    .await;
    let user = User::once(fetch(&site).max_bytes(5000));
    for path in ["/0", "/1", "/2", "/3"] {
        assert_eq!(user.text(TOOL, at(&site, path)).await.as_bytes(), fits);
    }
    for path in ["/4", "/5", "/6"] {
        user.refused(TOOL, at(&site, path), "limit of 5000").await;
    }
    for path in ["/7", "/8"] {
        user.refused(TOOL, at(&site, path), "decompressed").await;
    }
}

#[tokio::test]
async fn failures_say_whether_and_when_to_try_again() {
    let dated = Reply::new(503, "")
        .header("date", "Tue, 01 Jul 2025 10:00:00 GMT")
        .header("retry-after", "Tue, 01 Jul 2025 10:02:00 GMT");
    let gone = Reply::new(404, "<script>x</script><h1>No\x1B such page</h1>");
    let cut = Reply::typed("text/plain", "half").header("content-length", "9");
    let cases = [
        (
            Reply::new(429, "").header("retry-after", "7"),
            "Try again in 7 s",
            true,
            Some(7),
        ),
        (dated, "503 Service Unavailable", true, Some(120)),
        (
            Reply::new(500, "").header("retry-after", "soon"),
            "500",
            true,
            None,
        ),
        (
            gone.header("content-type", "text/html"),
            "404 Not Found. It said: No such page",
            false,
            None,
        ),
        (Reply::garbage(), "failed", true, None),
        (cut, "failed", true, None),
    ];
    let site = serving(cases.iter().map(|case| case.0.clone())).await;
    let user = User::once(fetch(&site));
    for (index, (_, cause, transient, wait)) in cases.into_iter().enumerate() {
        let error = user
            .error(TOOL, at(&site, &format!("/{index}")), cause)
            .await;
        assert_eq!(error.is_transient(), transient, "{cause}");
        assert_eq!(error.retry_after(), wait.map(Duration::from_secs));
    }
    let no_tls = json!({"url": format!("https://{}/", site.host())});
    assert!(!user.error(TOOL, no_tls, "failed").await.is_transient());

    let slow = StandIn::always(Reply::typed("text/plain", "a").stalling()).await;
    let user = User::once(fetch(&slow).timeout(Duration::from_millis(50)));
    user.refused(TOOL, at(&slow, "/"), "within 50ms").await;
}

#[tokio::test]
async fn the_charset_comes_from_the_mark_the_header_the_page_or_the_bytes() {
    let utf16: Vec<u8> = "\u{FEFF}<p>Zoë"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let equiv = b"<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=koi8-r'>\xE4\xC1";
    let xml = b"<?xml version='1.0' encoding='ISO-8859-7'?>\xE1";
    let cases: [(&str, &[u8], &str); 13] = [
        ("text/html; charset=iso-8859-1", &utf16, "Zoë"),
        (
            "text/plain; charset=latin1",
            b"\xEF\xBB\xBFZo\xC3\xAB",
            "Zoë",
        ),
        (
            "text/html;Charset=\"Shift_JIS\"",
            b"<meta charset=utf-8>\x93\x8C\x8B\x9E",
            "東京",
        ),
        (
            "text/html",
            b"<!-- <meta charset=gbk> --><meta charset=windows-1251>\xC4\xE0",
            "Да",
        ),
        ("text/html; charset=nonsense", equiv, "Да"),
        ("text/html", b"<meta charset=utf-16>Zo\xC3\xAB", "Zoë"),
        (
            "application/xml",
            xml,
            "<?xml version='1.0' encoding='ISO-8859-7'?>α",
        ),
        ("text/html", b"\x93Zo\xEB\x94", "“Zoë”"),
        (
            "text/plain",
            b"<meta charset=gbk>Zo\xC3\xAB\r\n\x1B[0m",
            "<meta charset=gbk>Zoë\n[0m",
        ),
        (
            "text/html",
            b"\xCF\xF0\xE8\xE2\xE5\xF2, \xEC\xE8\xF0",
            "Привет, мир",
        ),
        (
            "text/plain",
            b"\x82\xB1\x82\xF1\x82\xC9\x82\xBF\x82\xCD",
            "こんにちは",
        ),
        ("", b" <!DOCTYPE html><h1>Hi</h1>", "# Hi"),
        ("application/x-sh", b"echo <b>", "echo <b>"),
    ];
    let site = serving(cases.map(|(media_type, body, _)| Reply::typed(media_type, body))).await;
    let user = User::of(fetch(&site));
    for (index, (_, _, expected)) in cases.into_iter().enumerate() {
        let text = user.text(TOOL, at(&site, &format!("/{index}"))).await;
        assert_eq!(text, expected, "{index}");
    }
}

#[tokio::test]
async fn what_is_not_text_is_named_and_refused() {
    let png = b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR";
    let site = serving([
        Reply::typed("image/png", png).stalling(),
        Reply::typed("application/octet-stream", png),
        Reply::typed("text/plain; charset=utf-8", png),
        Reply::typed("", "%PDF-1.7"),
    ])
    .await;
    let user = User::once(fetch(&site));
    for (index, what) in ["image/png", "binary", "binary", "application/pdf"]
        .iter()
        .enumerate()
    {
        let cause = format!("The content is {what},");
        user.refused(TOOL, at(&site, &format!("/{index}")), &cause)
            .await;
    }
}

#[tokio::test]
async fn the_pages_add_up_to_the_whole() {
    let whole = "Blåbær og 🦀 i 東京.\n\n".repeat(9) + "é".repeat(120).as_str();
    let site = StandIn::always(Reply::typed("text/plain", &*whole)).await;
    let user = User::of(fetch(&site).page_chars(45));
    let from = |offset: usize| json!({"url": site.url("/"), "offset": offset});
    let first = user.text(TOOL, from(0)).await;
    assert!(first.ends_with("東京.\n\n\n\n(Characters 0 to 38 of 291. Go on with offset=38.)"));
    let (mut read, mut page) = (String::new(), first);
    while let Some((part, footer)) = page.rsplit_once("\n\n(Characters") {
        assert!(part.chars().count() <= 45);
        read += part;
        let next = footer.split(['=', '.']).nth(2).unwrap().parse().unwrap();
        page = user.text(TOOL, from(next)).await;
    }
    assert_eq!(read + page.as_str(), whole);
    user.refused(TOOL, from(291), "has 291 characters").await;
}

#[tokio::test]
async fn a_script_gets_the_whole_text_or_an_exception() {
    let table = "id,name\n".to_owned() + "1,Ada\n".repeat(50).as_str();
    let links = format!(
        "<base href=/{}/>{}",
        "a".repeat(2000),
        "<a href=b>c</a> ".repeat(1000)
    );
    let site = serving([
        Reply::typed("text/csv", &*table),
        redirect("/0"),
        Reply::typed("text/csv", ""),
        Reply::typed("text/html", links),
    ])
    .await;
    let get = |path| as_script(fetch(&site).page_chars(45), TOOL, at(&site, path));
    assert_eq!(get("/1").await.unwrap(), table);
    assert_eq!(get("/2").await.unwrap(), "");
    assert!(get("/3").await.unwrap_err().contains("too large"));
}

#[tokio::test]
async fn it_loads_by_name_with_settings() {
    let site = serving([Reply::typed("text/plain", "abcdef"), redirect("/0")]).await;
    let settings = json!({
        "addresses": {"allow": [site.host()]},
        "page_chars": 4, "user_agent": "reader/2", "max_redirects": 0, "max_bytes": 6, "timeout_seconds": 30,
    });
    let user = User::of(load_with(TOOL, settings).unwrap());
    assert!(user.text(TOOL, at(&site, "/0")).await.starts_with("abcd\n"));
    assert_eq!(site.requests()[0].headers["user-agent"], "reader/2");
    user.refused(TOOL, at(&site, "/1"), "more than 0").await;

    let error = load_with(TOOL, json!({"addresses": {"deny": ["a.*"]}})).unwrap_err();
    assert_eq!(error.kind(), CatalogErrorKind::InvalidSettings);
    assert!(error.to_string().contains("addresses.deny[0]"), "{error}");
    let error = load_with(TOOL, json!({"user_agent": "a\r\nb: c"})).unwrap_err();
    assert!(error.to_string().contains("control character"), "{error}");
}
