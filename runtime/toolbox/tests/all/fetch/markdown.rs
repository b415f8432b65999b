//! From a page's HTML to Markdown.

use serde_json::json;

use super::{TOOL, fetch, serving};
use crate::stand_in::Reply;
use crate::user::User;

/// The text of each page, with `SITE` for the stand-in's address.
async fn converted(format: &str, pages: &[&str]) -> Vec<String> {
    let site = serving(pages.iter().map(|page| Reply::typed("text/html", *page))).await;
    let user = User::once(fetch(&site));
    let mut texts = Vec::new();
    for index in 0..pages.len() {
        let arguments = json!({"url": site.url(&format!("/docs/{index}")), "format": format});
        let text = user.text(TOOL, arguments).await;
        texts.push(text.replace(&site.url(""), "SITE"));
    }
    texts
}

async fn check(cases: &[(&str, &str)]) {
    let pages: Vec<_> = cases.iter().map(|case| case.0).collect();
    let texts = converted("markdown", &pages).await;
    let wrong: Vec<_> = (cases.iter().zip(texts))
        .filter(|((_, expected), text)| text != expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const ARTICLE: &str = r##"<!doctype html>
<html><head><title>Tea &amp;
  water</title><style>p { color: red }</style><script>if (a<b) write("</p>")</script></head>
<body>
  <h1>Brewing <a href="#top">tea</a></h1>
  <p>Use <b>fresh </b>water, and <a href="../kettles?size=2&amp;x">a <em>good</em> kettle</a>.
  <ol start=9><li><p>Boil</p><li>Pour<ul><li>slowly<li>evenly</ul></ol>
  <pre><code class="hl language-rust">fn main() {
    brew(<span>3</span>);
}
</code></pre>
  <table><caption>Times</caption><tr><th>Tea<th>Minutes<tr><td>Green<td><code>2</code></table>
  <!-- a comment --><p hidden>Unseen</p>
</body></html>"##;

#[tokio::test]
async fn an_article_as_markdown_and_as_text() {
    let markdown = "Title: Tea & water\n\n# Brewing tea\n\n\
        Use **fresh** water, and [a *good* kettle](SITE/kettles?size=2&x).\n\n\
        9. Boil\n\n10. Pour\n    - slowly\n    - evenly\n\n\
        ```rust\nfn main() {\n    brew(3);\n}\n```\n\n\
        Times\n\n| Tea | Minutes |\n|---|---|\n| Green | `2` |";
    assert_eq!(converted("markdown", &[ARTICLE]).await, [markdown]);
    let text = "Title: Tea & water\n\nBrewing tea\n\nUse fresh water, and a good kettle.\n\n\
        9. Boil\n\n10. Pour\n    - slowly\n    - evenly\n\nfn main() {\n    brew(3);\n}\n\n\
        Times\n\nTea\tMinutes\nGreen\t2";
    assert_eq!(converted("text", &[ARTICLE]).await, [text]);
}

#[tokio::test]
#[rustfmt::skip]
async fn links_and_images_are_absolute() {
    check(&[
        ("<a href=a>x</a> <a href='//b.test/c d'>y</a>", "[x](SITE/docs/a) [y](http://b.test/c%20d)"),
        ("<base href='https://b.test/v2/'><a href=a>x</a>", "[x](https://b.test/v2/a)"),
        ("<a href='javascript:go()'>x</a> <a>y</a><a href=/z> </a>", "x y"),
        ("<a href='/a_(b)'>[1]</a> <a href='/a)'>y</a>", "[\\[1\\]](SITE/a_(b)) [y](SITE/a%29)"),
        ("<img src=a.png alt='A pot'><img src=b.png>", "![A pot](SITE/docs/a.png)"),
        ("<img src='data:image/png;base64,AA' alt=Dot>", "Dot"),
        ("<a href=/><img src=logo.png alt=Home></a>", "[Home](SITE/)"),
        ("<a href=/a><h2>Card</h2><p>Text</p></a>", "## [Card](SITE/a)\n\nText"),
        ("<a href=/a><div>one</a> two</div>", "[one](SITE/a) two"),
        ("<a href=/a>one <a href=/b>two", "[one](SITE/a) [two](SITE/b)"),
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn blocks_marks_and_code_keep_their_meaning() {
    check(&[
        ("a<br>b<br><br>c<hr>d", "a\nb\n\nc\n\n---\n\nd"),
        ("a<blockquote><p>b<p>c<blockquote>d</blockquote></blockquote>e", "a\n\n> b\n>\n> c\n>\n> > d\n\ne"),
        ("<h2>a<br>b</h3>c<h3></h3>", "## a b\n\nc"),
        ("<b>a<strong>b</strong><p>c</b> <i> </i><del>d</del>", "**ab**\n\n**c** ~~d~~"),
        ("<ul><li>a</li><ul><li>b</ul><li></li><li>c<pre>d\n e</pre></ul>", "- a\n  - b\n- c\n\n  ```\n  d\n   e\n  ```"),
        ("<pre>\n```\n*a*<br>&lt;b></pre>", "````\n```\n*a*\n<b>\n````"),
        ("a<code> `b` </code>c", "a `` `b` `` c"),
        ("10<sup>6</sup> on the 1<sup>st</sup>", "10^6 on the 1st"),
        ("<dl><dt>a<dd>b<dt>c</dl>", "a\nb\nc"),
        ("<p># a<p>1. b *c* 2 * 3 snake_case &lt;p> [d](e)", "\\# a\n\n1\\. b \\*c\\* 2 * 3 snake_case \\<p> [d\\](e)"),
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn no_formula_reads_as_another_number() {
    check(&[
        ("<mfrac>1 2</mfrac>", "(1/2)"),
        ("<math><mn>3</mn><mfrac><mn>1</mn><mrow><mi>x</mi><mo>+</mo><mn>2</mn></mrow></mfrac></math>", "3(1/(x+2))"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup><mn>5</mn><msub><mi>a</mi><mn>1</mn></msub></math>", "10^6 5 a_1"),
        ("<math><msqrt><mn>2</mn></msqrt><mo>-</mo><mroot><mn>27</mn><mn>3</mn></mroot></math>", "sqrt(2)-27^(1/3)"),
        ("<math><mo>(</mo><mfrac linethickness=0><mn>5</mn><mn>2</mn></mfrac><mo>)</mo></math>", "(5 over 2)"),
        ("<math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd><mtd>4</mtd></mtr></mtable></math>", "[1, 2; 3, 4]"),
        ("<math><semantics><mn>7</mn><annotation>x</annotation></semantics></math><span class=katex-html>7</span>", "7"),
        ("2<sup>n</sup>, 2<sup><i>n</i>+1</sup>, 101<sub>2</sub>, H<sub>2</sub>O", "2^n, 2^(*n*+1), 101_2, H2O"),
    ]).await;
}

#[tokio::test]
async fn a_struck_out_price_is_marked_in_both_formats() {
    let pages = [
        "<s>$20</s> $10",
        "<span style='color: red; TEXT-DECORATION: red line-through'>$20</span> $10",
        "<span class='small line-through'>$20</span> <span class=hover:line-through>$10</span>",
        "<style>/* a */ .was, .b { text-decoration-line: line-through } .x .now { text-decoration: line-through }\
         </style><span class=was>$20</span> <span class=now>$10</span>",
    ];
    let table = "<table><tr><td>a<td class=line-through>1<tr style=text-decoration:line-through><td>b<td>2</table>";
    for format in ["markdown", "text"] {
        assert_eq!(converted(format, &pages).await, ["~~$20~~ $10"; 4]);
    }
    assert_eq!(
        converted("text", &[table]).await,
        ["a\t~~1~~\n~~b~~\t~~2~~"]
    );
}

#[tokio::test]
#[rustfmt::skip]
async fn cells_stay_in_their_columns() {
    check(&[
        ("<table><tr><td>a|b<td><p>c<p>d<tr><td>e<td>f<td>g</table>", "| a\\|b | c d |  |\n|---|---|---|\n| e | f | g |"),
        ("<table><thead><tr><th colspan=2>a<th>b<tbody><tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>",
         "| a |  | b |\n|---|---|---|\n| c | d | e |\n|  | f | g |"),
        ("<div><table><tr><td>a</div><td>b</table>c", "| a | b |\n|---|---|\n\nc"),
        ("<table><tr><td>Menu<td><h1>News</h1><table><tr><td>a<td>b</table></table>", "Menu\n\n# News\n\n| a | b |\n|---|---|"),
        ("<table><td>no<td>rows</table>", "no\nrows"),
    ]).await;
}

#[tokio::test]
#[rustfmt::skip]
async fn only_what_a_reader_would_see_is_kept() {
    check(&[
        ("<svg><title>x</title><path/></svg>a<template><p>x</template><iframe><p>x</iframe>", "a"),
        ("<div style='color:red; DISPLAY: none'>x</div><select><option>x</select>a", "a"),
        ("<noscript><p>a</p></noscript><script src=x />b", "a\n\nb"),
        ("<body style=display:none><div hidden id=S:0>a</div>", "a"),
        ("<title>App</title><div id=root></div><script>x", "Title: App\n\n(The page has no text. It may need JavaScript, which is not run.)"),
    ]).await;
}

#[tokio::test]
async fn no_page_overflows_the_stack_or_grows_without_bound() {
    let deep = |tags: &str| tags.repeat(3000) + "<script>x</script>end";
    let nested = [
        "<div>",
        "<b><i>",
        "<table><tr><td>",
        "<ol><li>",
        "<pre>",
        "<code>",
        "<b><div>a</b>",
    ]
    .map(deep);
    for text in converted("markdown", &nested.each_ref().map(String::as_str)).await {
        assert!(text.contains("end") && !text.contains('x'), "{text:.300}");
    }

    let base = format!("<base href=/{}/>", "a".repeat(1900));
    let spans = "<td colspan=999 rowspan=99999999999999999999>a<td colspan=99 rowspan=9999>a";
    let growing = [
        base + "<a href=b>c</a> ".repeat(1000).as_str(),
        "<blockquote>".repeat(120) + "<pre>" + "a\n".repeat(9000).as_str(),
        format!(
            "<table><tr>{}{}",
            spans.repeat(50),
            "<tr><td>a<td colspan=99>b".repeat(9000)
        ),
    ];
    let site = serving(growing.map(|page| Reply::typed("text/html", page))).await;
    let user = User::once(fetch(&site).page_chars(usize::MAX));
    for index in 0..3 {
        let past = json!({"url": site.url(&format!("/{index}")), "offset": 2_100_000});
        user.refused(TOOL, past, "nothing at offset").await;
    }
    let end = json!({"url": site.url("/0"), "offset": 1_000_000});
    assert!(
        user.text(TOOL, end)
            .await
            .ends_with("far larger than the page.)")
    );
}

#[tokio::test]
async fn no_word_is_lost_in_tag_soup() {
    let tags =
        "p div b i a li ul ol table tr td th thead caption pre code h1 blockquote br dd sup form";
    let tags: Vec<_> = tags.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut soup = || -> String {
        let piece = |word| {
            let (slash, tag) = (
                ["", "", "/"][random.usize(..3)],
                tags[random.usize(..tags.len())],
            );
            format!("<{slash}{tag}> w{word}é ")
        };
        (0..40).map(piece).collect()
    };
    let pages: Vec<_> = (0..150).map(|_| soup()).collect();
    let pages: Vec<_> = pages.iter().map(String::as_str).collect();
    for (page, text) in pages.iter().zip(converted("markdown", &pages).await) {
        for word in 0..40 {
            let count = text.matches(&format!("w{word}é")).count();
            assert_eq!(count, 1, "w{word} in {page}\n{text}");
        }
    }
}
