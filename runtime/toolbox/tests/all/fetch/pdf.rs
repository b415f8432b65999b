//! With the real `pdftotext`, which `.ci/setup/pdf` installs.

use std::time::Duration;

use serde_json::json;
use tooldef_toolbox::load_with;

use super::{TOOL, at, fetch, serving};
use crate::stand_in::Reply;
use crate::user::User;

/// A page for each content stream. `forms` are streams that they can draw as `/X0`, `/X1` and so on.
fn pdf(pages: &[&str], forms: &[String]) -> Reply {
    let stream = |keys: &str, content: &str| {
        format!(
            "<<{keys} /Length {}>>\nstream\n{content}\nendstream",
            content.len()
        )
    };
    let first_page = 4 + forms.len();
    let kids = (0..pages.len()).map(|at| format!("{} 0 R ", first_page + at * 2));
    let names = (0..forms.len()).map(|at| format!("/X{at} {} 0 R", 4 + at));
    let mut objects = vec![
        "<</Type /Catalog /Pages 2 0 R>>".to_owned(),
        format!(
            "<</Type /Pages /Count {} /Kids [{}]>>",
            pages.len(),
            String::from_iter(kids)
        ),
        format!(
            "<</XObject <<{}>> /Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica \
             /Encoding /WinAnsiEncoding>>>>>>",
            String::from_iter(names)
        ),
    ];
    let form = "/Subtype /Form /BBox [0 0 600 800] /Resources 3 0 R";
    objects.extend(forms.iter().map(|content| stream(form, content)));
    for content in pages {
        objects.push(format!(
            "<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources 3 0 R /Contents {} 0 R>>",
            objects.len() + 2
        ));
        objects.push(stream("", content));
    }
    let size = objects.len() + 1;
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let end = format!(
        "trailer\n<</Size {size} /Root 1 0 R>>\nstartxref\n{}\n%%EOF",
        file.len()
    );
    Reply::typed("application/pdf", [file, table, end].concat())
}

/// A table that is drawn column by column.
const TABLE: &str =
    r"BT /F 12 Tf 50 700 Td (Th\351) Tj 0 -14 Td (Rice) Tj 100 14 Td (12) Tj 0 -14 Td (34) Tj ET";

#[tokio::test]
async fn a_pdf_comes_page_by_page_with_its_rows_together() {
    let site = serving([pdf(&[TABLE, ""], &[])]).await;
    let user = User::once(fetch(&site).timeout(Duration::from_secs(120)));
    let text = user.text(TOOL, at(&site, "/0")).await;
    let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    assert_eq!(
        Vec::from_iter(text.lines().map(words)),
        [
            "(Page 1)",
            "Thé 12",
            "Rice 34",
            "",
            "(Page 2 has no text; it may be a scan.)"
        ]
    );
}

#[tokio::test]
async fn a_pdf_that_cannot_be_read_is_refused_with_the_cause() {
    let drawing = |at: usize| format!("/X{at} Do ");
    // Each form draws the next ten times.
    let endless = Vec::from_iter(
        (1..=20)
            .map(|next| drawing(next).repeat(10))
            .chain([String::new()]),
    );
    let line =
        "BT /F 12 Tf 50 700 Td (Many words, which are stored once and shown on every page) Tj ET";
    let long = format!(
        "BT /F 1 Tf 1 TL 9 790 Td {} ET",
        format!("({})'", "word ".repeat(90)).repeat(9)
    );
    let site = serving([
        pdf(&[line], &[]),
        pdf(&[""], &[]),
        Reply::typed("application/pdf", "%PDF-1.7 cut"),
        pdf(&["/X0 Do"], &endless),
        pdf(&["/X0 Do"; 9], &[long]),
    ])
    .await;
    let usual = || fetch(&site).timeout(Duration::from_secs(120));
    let mut cases = vec![
        (usual(), "/1", "it may be a scan"),
        (usual(), "/2", "it cannot be read: Syntax Error"),
        (
            usual().timeout(Duration::from_secs(5)),
            "/3",
            "takes longer than 5s",
        ),
        (
            usual().max_bytes(10_000),
            "/4",
            "its text is larger than the limit of 10000 bytes",
        ),
        (
            usual().pdftotext("no-such-program"),
            "/0",
            "`pdftotext`, which reads it, cannot be run",
        ),
    ];
    if cfg!(target_os = "linux") {
        cases.push((
            usual().max_pdf_memory_bytes(1),
            "/4",
            "limit of 1 bytes of memory",
        ));
    }
    for (fetch, path, cause) in cases {
        User::once(fetch)
            .refused(TOOL, at(&site, path), cause)
            .await;
    }
    let off = json!({"addresses": {"allow": [site.host()]}, "pdfs": false});
    let user = User::once(load_with(TOOL, off).unwrap());
    user.refused(TOOL, at(&site, "/0"), "PDFs are turned off")
        .await;
}
