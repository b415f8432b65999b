//! Logins that the model uses and never sees.

use std::cmp::Reverse;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use url::Url;

const MASK: &str = "[hidden]";
/// How far to each side of a user name a link is looked for.
const LINK_BYTES: usize = 500;

/// A user name and password for one site.
///
/// It is sent only to pages of that site's origin (scheme, host and port), and is masked wherever a
/// page repeats it, but for the user name in a link.
///
/// ```
/// use tooldef_toolbox::browser::{Browser, Credential};
///
/// let shop = Credential::new("https://shop.example", "ada", "s3cret");
/// assert!(!format!("{shop:?}").contains("s3cret"));
/// let browser = Browser::new().credential("shop", shop);
/// ```
#[derive(Clone, Debug)]
pub struct Credential {
    site: String,
    pub(super) username: Hidden,
    pub(super) password: Hidden,
}

impl Credential {
    /// A login for `site`, which is the origin of its login page, such as `https://shop.example`.
    pub fn new(
        site: impl Into<String>,
        username: impl Into<String>,
        password: impl Into<String>,
    ) -> Self {
        Self {
            site: site.into(),
            username: Hidden(username.into()),
            password: Hidden(password.into()),
        }
    }

    pub(super) fn site(&self) -> Result<Url, &'static str> {
        Url::parse(&self.site)
            .ok()
            .filter(|site| matches!(site.scheme(), "http" | "https"))
            .ok_or("needs a site such as https://shop.example")
    }

    /// The value of a basic `Authorization` header, after its scheme.
    pub(super) fn token(&self) -> String {
        BASE64_STANDARD.encode(format!("{}:{}", self.username.0, self.password.0))
    }
}

/// Text that neither `Debug` nor an error in the settings shows.
#[derive(Clone)]
pub(super) struct Hidden(pub(super) String);

impl fmt::Debug for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl<'de> Deserialize<'de> for Hidden {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            _ => Err(de::Error::custom("expected a string")),
        }
    }
}

/// What must not appear in a call's result.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<Secret>);

#[derive(Clone)]
struct Secret {
    text: String,
    /// A user name such as `ada` is no secret inside `Canada`, nor `admin` in `/admin/users`.
    is_name: bool,
}

impl Secrets {
    pub(super) fn add(&mut self, credential: &Credential) {
        let secrets = [
            (credential.token(), false),
            (credential.password.0.clone(), false),
            (credential.username.0.clone(), true),
        ];
        for (text, is_name) in secrets {
            if !text.is_empty() && self.0.iter().all(|known| known.text != text) {
                self.0.push(Secret { text, is_name });
            }
        }
        // A password may begin with the user name.
        self.0.sort_by_key(|secret| Reverse(secret.text.len()));
    }

    /// `text` without the secrets, even where they are escaped for a URL, HTML or JSON.
    ///
    /// It stops once it has more than `limit` bytes. To cut first would leave half a secret.
    pub(super) fn mask(&self, text: &str, limit: usize) -> String {
        let mut masked = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next().filter(|_| masked.len() <= limit) {
            let in_word = masked.ends_with(char::is_alphanumeric) && !ends_in_escape(&masked);
            let found = self.0.iter().find_map(|secret| {
                let after = strip(rest, &secret.text)?;
                let joined = in_word || after.starts_with(char::is_alphanumeric);
                let is_chance = secret.is_name && (joined || self.is_in_link(&masked, after));
                (!is_chance).then_some(after)
            });
            match found {
                Some(after) => {
                    masked.push_str(MASK);
                    rest = after;
                }
                None => {
                    masked.push(next);
                    rest = &rest[next.len_utf8()..];
                }
            }
        }
        masked
    }

    /// Whether what lies between `before` and `after` is part of a link that could be followed.
    /// One that holds a password could not, once that is masked.
    fn is_in_link(&self, before: &str, after: &str) -> bool {
        let is_edge = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '<' | '>');
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(LINK_BYTES))..];
        let left = before.rsplit(is_edge).next().unwrap_or_default();
        let right = &after[..after.floor_char_boundary(LINK_BYTES)];
        let right = right.split(is_edge).next().unwrap_or_default();
        let has_extension = right.starts_with('.') && right[1..].starts_with(char::is_alphabetic);
        let is_link = left.contains('/')
            || right.contains('/')
            || left.starts_with(['?', '#'])
            || has_extension
            || before[..before.len() - left.len()].ends_with("href=\"");
        let mut passwords = self.0.iter().filter(|secret| !secret.is_name);
        let follows = |password: &Secret| {
            let mut starts = right.char_indices().map(|(at, _)| &after[at..]);
            starts.any(|rest| strip(rest, &password.text).is_some())
        };
        is_link && !left.contains(MASK) && !passwords.any(follows)
    }
}

/// Whether the last letter or digit is that of a percent escape, as in `user%3Dada`.
fn ends_in_escape(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'%', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit())
}

/// What follows `secret` at the start of `text`, each character in any of its spellings.
fn strip<'a>(text: &'a str, secret: &str) -> Option<&'a str> {
    let mut characters = secret.chars();
    let Some(wanted) = characters.next() else {
        return Some(text);
    };
    // `&` is also how `&amp;` begins, so both readings are tried.
    [strip_escape(text, wanted), text.strip_prefix(wanted)]
        .into_iter()
        .find_map(|rest| strip(rest?, characters.as_str()))
}

fn strip_escape(text: &str, wanted: char) -> Option<&str> {
    let is = |digits: &str, radix| u32::from_str_radix(digits, radix) == Ok(wanted.into());
    let rest = text.get(1..)?;
    match text.as_bytes()[0] {
        b'+' if wanted == ' ' => Some(rest),
        b'%' => (wanted.encode_utf8(&mut [0; 4]).bytes()).try_fold(text, |text, byte| {
            let (digits, rest) = text.strip_prefix('%')?.split_at_checked(2)?;
            (u8::from_str_radix(digits, 16) == Ok(byte)).then_some(rest)
        }),
        b'&' => {
            let end = rest.bytes().take(10).position(|byte| byte == b';')?;
            let matches = match &rest[..end] {
                "amp" => wanted == '&',
                "lt" => wanted == '<',
                "gt" => wanted == '>',
                "quot" => wanted == '"',
                "apos" => wanted == '\'',
                name => match name.strip_prefix("#x") {
                    Some(digits) => is(digits, 16),
                    None => is(name.strip_prefix('#')?, 10),
                },
            };
            matches.then(|| &rest[end + 1..])
        }
        b'\\' if "\"\\/".contains(wanted) && rest.starts_with(wanted) => Some(&rest[1..]),
        b'\\' => {
            let (digits, rest) = rest.strip_prefix('u')?.split_at_checked(4)?;
            is(digits, 16).then_some(rest)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(text: &str) -> String {
        let mut secrets = Secrets::default();
        secrets.add(&Credential::new("https://a.example", "ada", "ada &\"é%"));
        secrets.mask(text, usize::MAX)
    }

    #[test]
    fn a_password_is_masked_in_each_spelling() {
        for spelling in [
            "ada &\"é%",
            "ada+%26%22%C3%a9%25",
            "ada%20&%22%C3%A9%",
            "ada &amp;&quot;&#233;&#x25;",
            r#"ada \u0026\"\u00e9%"#,
            "YWRhOmFkYSAmIsOpJQ==",
        ] {
            assert_eq!(mask(&format!("x{spelling}y")), "x[hidden]y", "{spelling}");
        }
    }

    #[test]
    fn a_user_name_stays_in_a_link_that_has_no_password() {
        let mut secrets = Secrets::default();
        secrets.add(&Credential::new("https://a.example", "admin", "s3cret"));
        let mask = |text: &str| secrets.mask(text, usize::MAX);
        for link in [
            "https://admin.a.example/wp-admin/admin?tab=admin#/admin",
            "admin/users",
            "admin.php",
            "?tab=admin",
            r#"<a href="admin">"#,
        ] {
            assert_eq!(mask(link), link);
        }
        assert_eq!(mask("<b>admin</b> / admin."), "<b>[hidden]</b> / [hidden].");
        assert_eq!(mask("/in?u=admin&p=s3cret"), "/in?u=[hidden]&p=[hidden]");
        assert_eq!(mask("/in?p=s3cret&u=admin"), "/in?p=[hidden]&u=[hidden]");
    }

    #[test]
    fn a_user_name_is_masked_as_a_word() {
        assert_eq!(
            mask("ada, in Canada: u%3Dada &é; %é \\ü adam"),
            "[hidden], in Canada: u%3D[hidden] &é; %é \\ü adam"
        );
    }
}
