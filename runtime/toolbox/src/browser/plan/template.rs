//! A loop's placeholders, filled in so that a value stays data wherever it lands.

use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::SelectorType;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/').remove(b'%');
/// Past this much text a placeholder stays as it is, so that many long values cannot fill memory.
const MAX_FILLED_BYTES: usize = 1 << 20;

/// The loops that a step is in, outermost first.
#[derive(Default)]
pub(in crate::browser) struct Rounds(pub Vec<Round>);

pub(in crate::browser) struct Round {
    /// From 1.
    pub number: i64,
    pub index: i64,
    pub value: Option<String>,
    pub value_name: Option<String>,
    /// Whether the loop has placeholders.
    pub fills: bool,
}

impl Rounds {
    pub fn text(&self, template: &str) -> String {
        self.fill(template, |out, value| out.push_str(value))
    }

    /// A value that begins the URL is taken as one. Any other is escaped for its part.
    pub fn url(&self, template: &str) -> String {
        self.fill(template, |out, value| match out.as_str() {
            "" => out.push_str(value),
            so_far if so_far.contains(['?', '#']) => {
                out.extend(utf8_percent_encode(value, IN_QUERY))
            }
            _ => out.extend(utf8_percent_encode(value, IN_PATH)),
        })
    }

    pub fn json(&self, mut template: Value) -> Value {
        let (mut left, mut filled) = (vec![&mut template], 0);
        while let Some(value) = left.pop().filter(|_| filled < MAX_FILLED_BYTES) {
            match value {
                Value::String(text) => {
                    *text = self.text(text);
                    filled += text.len();
                }
                Value::Array(items) => left.extend(items),
                Value::Object(fields) => left.extend(fields.values_mut()),
                _ => {}
            }
        }
        template
    }

    /// A placeholder that is the whole selector is taken as one. Any other is escaped.
    pub fn selector(&self, template: &str, kind: SelectorType) -> String {
        if let Some((value, "")) = self.placeholder(template) {
            return value;
        }
        match kind {
            SelectorType::Text => self.text(template),
            SelectorType::Css => self.fill(template, push_css),
            SelectorType::Xpath => self.xpath(template),
        }
    }

    /// XPath has no escapes, so each literal is filled and then written anew.
    fn xpath(&self, template: &str) -> String {
        let bare = |out: &mut String, value: &str| match value.parse::<i64>() {
            Ok(_) => out.push_str(value),
            Err(_) => out.push_str(&xpath_literal(value)),
        };
        let (mut out, mut rest) = (String::new(), template);
        while let Some(start) = rest.find(['\'', '"'])
            && let Some((literal, after)) = rest[start + 1..].split_once(&rest[start..=start])
            && out.len() < MAX_FILLED_BYTES
        {
            out += &self.fill(&rest[..start], bare);
            out += &xpath_literal(&self.text(literal));
            rest = after;
        }
        // After a quote that is still open, a value could close it.
        match rest.contains(['\'', '"']) {
            true => out + rest,
            false => out + self.fill(rest, bare).as_str(),
        }
    }

    fn fill(&self, template: &str, push: impl Fn(&mut String, &str)) -> String {
        let (mut out, mut rest) = (String::new(), template);
        while let Some(start) = rest.find('{').filter(|_| out.len() < MAX_FILLED_BYTES) {
            out.push_str(&rest[..start]);
            rest = match self.placeholder(&rest[start..]) {
                Some((value, after)) => {
                    push(&mut out, &value);
                    after
                }
                None => {
                    out.push('{');
                    &rest[start + 1..]
                }
            };
        }
        out + rest
    }

    /// The value of the placeholder that `text` starts with, and what follows it.
    fn placeholder<'a>(&self, text: &'a str) -> Option<(String, &'a str)> {
        let text = text.strip_prefix('{')?;
        let end = text.bytes().take(64).position(|byte| byte == b'}')?;
        let name = text[..end].trim();
        let mut rounds = self.0.iter().rev().filter(|round| round.fills);
        let named = |round: &&Round| name == "value" || round.value_name.as_deref() == Some(name);
        let value = match rounds.clone().filter(named).find_map(|r| r.value.clone()) {
            Some(value) => value,
            // `{3}` is somebody's text, and no sum.
            None if name.contains('i') => rounds.next()?.sum(name)?.to_string(),
            None => return None,
        };
        Some((value, &text[end + 1..]))
    }
}

impl Round {
    /// Works out a sum of products, such as `i * 20 + 1`.
    fn sum(&self, expression: &str) -> Option<i64> {
        let factor = |factor: &str| match factor.trim() {
            "i" | "index" => Some(self.index),
            "iteration" => Some(self.number),
            digits => digits.parse().ok(),
        };
        let product = |term: &str| {
            (term.split('*')).try_fold(1, |product: i64, text| product.checked_mul(factor(text)?))
        };
        expression.split('+').try_fold(0, |sum: i64, part| {
            let mut terms = part.split('-');
            let sum = sum.checked_add(product(terms.next()?)?)?;
            terms.try_fold(sum, |sum, term| sum.checked_sub(product(term)?))
        })
    }
}

/// These escapes mean the same in a name and in a string.
fn push_css(out: &mut String, value: &str) {
    for character in value.chars() {
        if character.is_alphanumeric() || matches!(character, '-' | '_') {
            out.push(character);
        } else {
            _ = write!(out, "\\{:x} ", u32::from(character));
        }
    }
}

fn xpath_literal(text: &str) -> String {
    match text.contains('\'') {
        true => format!("concat('{}')", text.replace('\'', r#"', "'", '"#)),
        false => format!("'{text}'"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(value: &str) -> Rounds {
        let round = |number, value: Option<&str>, name: Option<&str>| Round {
            number,
            index: number + 9,
            value: value.map(Into::into),
            value_name: name.map(Into::into),
            fills: true,
        };
        Rounds(vec![
            round(1, Some("outer"), Some("town")),
            round(2, Some(value), None),
            round(3, None, None),
        ])
    }

    #[test]
    fn the_innermost_loop_that_knows_a_name_fills_it() {
        assert_eq!(
            with("{i}").text("{town} {value} {index} {iteration} { i*20 - 2*3 + 1 }"),
            "outer {i} 12 3 235"
        );
        let kept = "{} {3} {id} {i/0} {i*9223372036854775807} {{é";
        assert_eq!(with("x").text(kept), kept);
        assert_eq!(Rounds::default().text("{i} {value}"), "{i} {value}");
    }

    #[test]
    fn a_value_cannot_leave_its_place() {
        let rounds = with(r#"'] | //*["/&"#);
        assert_eq!(
            rounds.selector(r#"//a[{i}][.="x{value}"]"#, SelectorType::Xpath),
            r#"//a[12][.=concat('x', "'", '] | //*["/&')]"#
        );
        assert_eq!(
            rounds.selector("//a[.={value}]", SelectorType::Xpath),
            r#"//a[.=concat('', "'", '] | //*["/&')]"#
        );
        assert_eq!(
            rounds.selector("//a[.='{value}", SelectorType::Xpath),
            "//a[.='{value}"
        );
        assert_eq!(
            with("a'], b").selector("li:nth-child({i})[id='{value}']", SelectorType::Css),
            r"li:nth-child(12)[id='a\27 \5d \2c \20 b']"
        );
        assert_eq!(
            with("a/b?c&d").url("http://h/{value}?q={value}"),
            "http://h/a/b%3Fc%26d?q=a%2Fb%3Fc%26d"
        );
    }

    #[test]
    fn a_long_value_is_not_multiplied_without_end() {
        let rounds = with(&"x".repeat(100_000));
        assert!(rounds.text(&"{value}".repeat(1000)).len() < 2 * MAX_FILLED_BYTES);
        let filled = rounds.json(vec!["{value}"; 1000].into());
        assert!(filled.to_string().len() < 2 * MAX_FILLED_BYTES);
    }

    #[test]
    fn a_placeholder_alone_is_the_whole_url_or_selector() {
        assert_eq!(with("http://h/?a").url("{value}"), "http://h/?a");
        assert_eq!(with("#a b").selector("{value}", SelectorType::Css), "#a b");
    }
}
