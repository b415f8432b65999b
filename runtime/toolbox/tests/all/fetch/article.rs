//! The main content of a page.

use serde_json::json;

use super::{TOOL, at, fetch, serving};
use crate::stand_in::Reply;
use crate::user::User;

const PROSE: &str = "Warm the pot first, then pour water that has just boiled over the leaves, and wait. \
    Green tea wants cooler water, and less time, than black tea does, or it turns bitter in the cup. ";

fn page(article: &str) -> Reply {
    let menu = "<li><a href=/shop>A shelf of the shop</a>".repeat(200);
    let prose = format!("<p>{}</p>", PROSE.repeat(2)).repeat(3);
    let html = format!(
        "<title>Tea</title><style>.was {{ text-decoration: line-through }}</style><nav><ul>{menu}</ul></nav>\
         <div class=sidebar><a href=/ad>Buy a kettle</a></div><article>{prose}{article}</article>\
         <footer><a href=/terms>Terms of sale</a></footer>"
    );
    Reply::typed("text/html", html)
}

#[tokio::test]
async fn the_furniture_goes_and_the_meaning_stays() {
    let article = "<h2>Prices</h2><p>A tin is <span class=was>$20</span> $10, from <a href=../tins?a&amp;b>us</a> \
        &amp;amp; others, &lt;b>, for <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> a pound.<p hidden>Unseen</p>\
        <div class=was>Free delivery to every address in the land.</div>\
        <pre><code class=language-rust>brew(3);</code></pre>";
    let site = serving([page(article)]).await;
    let user = User::once(fetch(&site).page_chars(3000));
    let whole = user.text(TOOL, at(&site, "/a/0")).await;
    assert!(whole.contains("A shelf") && whole.contains("Go on with offset"));

    let arguments = json!({"url": site.url("/a/0"), "main_content": true});
    let main = user
        .text(TOOL, arguments.clone())
        .await
        .replace(&site.url(""), "SITE");
    assert!(
        main.starts_with("Title: Tea\nOnly the main content"),
        "{main}"
    );
    let end = "## Prices\n\nA tin is ~~$20~~ $10, from [us](SITE/tins?a&b) &amp; others, \\<b>, for (1/2) a pound.\n\n\
               ~~Free delivery to every address in the land.~~\n\n```rust\nbrew(3);\n```";
    assert!(main.ends_with(end), "{main}");
    assert!(
        !main.contains("shelf") && !main.contains("kettle"),
        "{main}"
    );
    let first = User::once(fetch(&site).page_chars(100))
        .text(TOOL, arguments)
        .await;
    assert!(first.ends_with(" and main_content.)"), "{first}");
}

#[tokio::test]
async fn a_page_with_no_article_comes_whole_and_says_so() {
    let deep = "<div><b>".repeat(1000) + "end";
    let site = serving([
        Reply::typed("text/html", "<a href=/a>One</a>"),
        page(&"<i>a</i>".repeat(50_000)),
        page(&deep),
    ])
    .await;
    let user = User::once(fetch(&site));
    let main = async |path| {
        user.text(TOOL, json!({"url": site.url(path), "main_content": true}))
            .await
    };
    for (path, kept) in [("/0", "One"), ("/1", "A shelf")] {
        let text = main(path).await;
        assert!(
            text.contains("The whole page") && text.contains(kept),
            "{text:.300}"
        );
    }
    assert!(main("/2").await.contains("Warm the pot"));
}
