//! Turns names and prose into the terms that are matched.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::char::{compose, decompose_compatible};

/// Longer runs are hashes or encoded data; their start identifies them well enough.
const LONGEST_WORD: usize = 48;

/// Calls `visit` with each word of `text`, in lower case and without accents.
///
/// `GitHub` gives `git`, `hub` and `github`, since people write it both ways. Scripts without
/// spaces give each character and each pair of neighbours.
pub(super) fn words(text: &str, mut visit: impl FnMut(&str)) {
    let mut lower = String::new();
    let mut emit = |word: &str| {
        lower.clear();
        for letter in word.chars().take(LONGEST_WORD).flat_map(char::to_lowercase) {
            // These have no decomposition, but are typed as the plain letter all the same.
            match letter {
                'ß' => lower.push_str("ss"),
                'đ' => lower.push('d'),
                'ı' => lower.push('i'),
                'ł' => lower.push('l'),
                'ø' => lower.push('o'),
                'ς' => lower.push('σ'),
                _ => lower.push(letter),
            }
        }
        if !lower.is_empty() {
            visit(&lower);
        }
    };
    for (class, run) in runs(&unaccented(text)) {
        match class {
            Class::Letter => {
                let parts = split_case(run).inspect(|part| emit(part)).count();
                if parts > 1 {
                    emit(run);
                }
            }
            Class::Unspaced => {
                let mut previous = None;
                for (at, character) in run.char_indices() {
                    let end = at + character.len_utf8();
                    emit(&run[at..end]);
                    if let Some(start) = previous.replace(at) {
                        emit(&run[start..end]);
                    }
                }
            }
            Class::Digit => emit(run),
            Class::Other => {}
        }
    }
}

/// `text` in one spelling, since people leave accents out, and keyboards differ in how they type
/// accented, full-width and Korean letters.
fn unaccented(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut push = |part: char| {
        let composed = plain
            .chars()
            .next_back()
            .and_then(|last| compose(last, part));
        // The accents of European scripts, and the vowel points of Hebrew and Arabic.
        let is_accent =
            matches!(part, '\u{300}'..='\u{36F}' | '\u{5B0}'..='\u{5BD}' | '\u{64B}'..='\u{655}');
        match composed {
            // The Russian stemmer needs `й`.
            Some(letter) if !is_accent || matches!(letter, 'й' | 'Й') => {
                plain.pop();
                plain.push(letter);
            }
            _ if is_accent => {}
            _ => plain.push(part),
        }
    };
    for character in text.chars() {
        // A symbol such as `™` would become letters, and join the word before it.
        if character.is_alphanumeric() {
            decompose_compatible(character, &mut push);
        } else {
            push(character);
        }
    }
    plain.into()
}

/// An identifier as prose: `getUser_id` becomes `get User id`.
#[cfg(feature = "embeddings")]
pub(super) fn spaced(identifier: &str) -> String {
    let runs = runs(identifier).filter(|(class, _)| *class != Class::Other);
    let parts: Vec<&str> = runs.flat_map(|(_, run)| split_case(run)).collect();
    parts.join(" ")
}

/// The stem of a lower-case word, by the rules of its script's most used language.
pub(super) fn stem(word: &str) -> Cow<'_, str> {
    let algorithm = match word.chars().next() {
        Some('a'..='z') => Algorithm::English,
        Some('а'..='я') => Algorithm::Russian,
        _ => return word.into(),
    };
    Stemmer::create(algorithm).stem(word)
}

/// Whether a lower-case word is English grammar or courtesy, which says nothing about a task.
#[rustfmt::skip]
pub(super) fn is_filler(word: &str) -> bool {
    matches!(
        word,
        "a" | "about" | "also" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be" | "been"
            | "but" | "by" | "can" | "could" | "d" | "did" | "do" | "does" | "for" | "from" | "had"
            | "has" | "have" | "he" | "her" | "here" | "his" | "how" | "i" | "if" | "in" | "into"
            | "is" | "it" | "its" | "just" | "like" | "ll" | "m" | "me" | "my" | "of" | "on" | "or"
            | "our" | "please" | "re" | "s" | "she" | "should" | "so" | "some" | "t" | "than"
            | "that" | "the" | "their" | "them" | "then" | "there" | "these" | "they" | "this"
            | "those" | "to" | "us" | "ve" | "want" | "was" | "we" | "were" | "what" | "when"
            | "where" | "which" | "who" | "will" | "with" | "would" | "you" | "your"
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    /// Of a script that puts no spaces between words, or joins particles to them.
    Unspaced,
    Other,
}

fn class(character: char) -> Class {
    match character {
        '\u{0E00}'..='\u{0EFF}' // Thai, Lao
        | '\u{1000}'..='\u{109F}' // Myanmar
        | '\u{1780}'..='\u{17FF}' // Khmer
        | '\u{3040}'..='\u{30FF}' // kana
        | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}' // Han
        | '\u{AC00}'..='\u{D7AF}' => Class::Unspaced, // Hangul
        '\u{0300}'..='\u{036F}' => Class::Letter, // combining accents
        // The nukta and virama of each Indic script stand inside words.
        '\u{0900}'..='\u{0D7F}' if matches!(u32::from(character) % 0x80, 0x3C | 0x4D) => Class::Letter,
        _ if character.is_alphabetic() => Class::Letter,
        _ if character.is_numeric() => Class::Digit,
        _ => Class::Other,
    }
}

fn runs(mut text: &str) -> impl Iterator<Item = (Class, &str)> {
    std::iter::from_fn(move || {
        let first = class(text.chars().next()?);
        let run;
        (run, text) = text.split_at(text.find(|c| class(c) != first).unwrap_or(text.len()));
        Some((first, run))
    })
}

/// `parseHTMLPage` is `parse`, `HTML` and `Page`; `URLs` stays whole.
fn split_case(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut previous = word.chars().next()?;
        let mut starts_part = |&(at, character): &(usize, char)| {
            let mut after = word[at..].chars().skip(1).take_while(|c| c.is_lowercase());
            let after_capital = std::mem::replace(&mut previous, character).is_uppercase();
            character.is_uppercase()
                && (!after_capital
                    || !matches!((after.next(), after.next()), (None, _) | (Some('s'), None)))
        };
        let next = word.char_indices().skip(1).find(|pair| starts_part(pair));
        let part;
        (part, word) = word.split_at(next.map_or(word.len(), |(at, _)| at));
        Some(part)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_splits_on_case_punctuation_and_script() {
        for (text, expected) in [
            ("get_weather.v2", "get weather v 2"),
            ("parseHTMLPage", "parse html page parsehtmlpage"),
            ("URLs, IDs", "urls ids"),
            ("Größe ÉTÉ e\u{301}te\u{301}", "grosse ete ete"),
            ("ΚΑΙΡΟΣ καιρός", "καιροσ καιροσ"),
            ("Thời tiết tho\u{31b}\u{300}i Đà", "thoi tiet thoi da"),
            ("\u{1112}\u{1161}\u{11ab} か\u{3099} ｶﾞ", "한 が ガ"),
            ("новый новыи\u{306} ёж Acme™", "новый новый еж acme"),
            ("ＰＤＦ２", "pdf 2"),
            ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
            ("查天气api", "查 天 查天 气 天气 api"),
            ("🦀 —", ""),
        ] {
            let mut found = Vec::new();
            super::words(text, |word| found.push(word.to_owned()));
            assert_eq!(found.join(" "), expected);
        }
    }
}
