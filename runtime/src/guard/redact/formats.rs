//! The shapes of well-known secrets, found in one linear pass.

use std::ops::Range;

/// A key's prefixes, the punctuation that may follow beside letters and digits, and the least that follows.
const KEYS: &[(&[&str], &str, usize)] = &[
    (
        &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"],
        "",
        20,
    ), // Stripe
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], "", 30), // GitHub
    (&["github_pat_"], "_", 40),
    (&["glpat-"], "_-.", 20),                                  // GitLab
    (&["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"], "-", 20), // Slack
    (&["AIza"], "_-", 35),                                     // Google
    (&["ya29."], "_-.", 30),
    (&["hf_", "gsk_", "xai-", "npm_"], "", 32), // Hugging Face, Groq, xAI, npm
    (&["pypi-AgE"], "_-", 50),
    (&["SG."], "_-.", 60), // SendGrid
];

/// Where the secrets in `text` are, in order.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        while position < text.len() {
            let start = position;
            let rest = &text.as_bytes()[start..];
            if let Some(secret) = key(rest)
                .or_else(|| bearer(rest))
                .or_else(|| url_password(rest))
                .or_else(|| private_key(rest))
            {
                position += secret.end;
                return Some(start + secret.start..position);
            }
            position += step(rest);
        }
        None
    })
}

/// Over a whole word, since a key starts one; or over an escape, since a key may follow `\n` or `%3D`.
fn step(text: &[u8]) -> usize {
    match text {
        [b'\\', b'n' | b'r' | b't', ..] => 2,
        [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
        [b'-', ..] => 1,
        _ => run(text, "_-").max(1),
    }
}

fn run(text: &[u8], punctuation: &str) -> usize {
    text.iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || punctuation.as_bytes().contains(byte))
        .count()
}

/// The same, without a full stop at the end, which belongs to the sentence.
fn token(text: &[u8], punctuation: &str) -> usize {
    let length = run(text, punctuation);
    text[..length]
        .iter()
        .rposition(|byte| *byte != b'.')
        .map_or(0, |last| last + 1)
}

fn key(text: &[u8]) -> Option<Range<usize>> {
    let length = match text {
        // OpenAI, Anthropic and others. Words joined by hyphens are no key.
        [b's', b'k', b'-', ..] => {
            let length = run(text, "_-");
            text[..length]
                .split(|byte| b"_-".contains(byte))
                .any(|part| part.len() >= 16)
                .then_some(length)
                .filter(|length| *length >= 23)
        }
        // AWS access key ids.
        [b'A', b'K' | b'S', b'I', b'A', ..] => Some(run(text, ""))
            .filter(|length| *length == 20 && !text[..20].iter().any(u8::is_ascii_lowercase)),
        // A JSON Web Token: two encoded objects and a signature.
        [b'e', b'y', b'J', ..] => text[run(text, "_-")..]
            .starts_with(b".eyJ")
            .then(|| token(text, "_-.")),
        _ => KEYS.iter().find_map(|(prefixes, punctuation, least)| {
            let prefix = prefixes
                .iter()
                .find(|prefix| text.starts_with(prefix.as_bytes()))?;
            Some(token(&text[prefix.len()..], punctuation))
                .filter(|tail| tail >= least)
                .map(|tail| prefix.len() + tail)
        }),
    };
    length.map(|length| 0..length)
}

fn bearer(text: &[u8]) -> Option<Range<usize>> {
    let (scheme, least) = [("bearer ", 20), ("authorization: basic ", 8)]
        .into_iter()
        .find(|(scheme, _)| {
            text.get(..scheme.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
        })?;
    let length = token(&text[scheme.len()..], "-._~+/=");
    (length >= least).then(|| scheme.len()..scheme.len() + length)
}

/// The password of `://user:password@host`.
fn url_password(text: &[u8]) -> Option<Range<usize>> {
    let rest = text.strip_prefix(b"://")?;
    let end = rest
        .iter()
        .position(|byte| byte.is_ascii_whitespace() || b"/?#\"\\<>".contains(byte))
        .unwrap_or(rest.len());
    let at = rest[..end].iter().rposition(|byte| *byte == b'@')?;
    let colon = rest[..at].iter().position(|byte| *byte == b':')?;
    Some(3 + colon + 1..3 + at).filter(|password| !password.is_empty())
}

/// A PEM private key, to the end of the text if it is cut short.
fn private_key(text: &[u8]) -> Option<Range<usize>> {
    let after = |from: usize, within: usize, needle: &[u8]| {
        text[from..]
            .windows(needle.len())
            .take(within)
            .position(|window| window == needle)
            .map(|found| from + found + needle.len())
    };
    text.strip_prefix(b"-----BEGIN ")?;
    let body = after(0, 32, b"PRIVATE KEY")?;
    let end = after(body, usize::MAX, b"-----END ").and_then(|footer| after(footer, 48, b"-----"));
    Some(0..end.unwrap_or(text.len()))
}
