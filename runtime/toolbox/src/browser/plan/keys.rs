//! Keys by name.

use serde::Deserialize;

pub(in crate::browser) const ENTER: char = '\u{e006}';
const TAB: char = '\u{e004}';

/// WebDriver's code for each key, then its name in a page's events and its other names.
const NAMED: &[(char, &[&str])] = &[
    (ENTER, &["Enter", "Return"]),
    (TAB, &["Tab"]),
    (' ', &[" ", "Space"]),
    ('\u{e003}', &["Backspace"]),
    ('\u{e008}', &["Shift"]),
    ('\u{e009}', &["Control", "Ctrl"]),
    ('\u{e00a}', &["Alt", "Option"]),
    ('\u{e00c}', &["Escape", "Esc"]),
    ('\u{e00e}', &["PageUp", "Page_Up"]),
    ('\u{e00f}', &["PageDown", "Page_Down"]),
    ('\u{e010}', &["End"]),
    ('\u{e011}', &["Home"]),
    ('\u{e012}', &["ArrowLeft", "Arrow_Left", "Left"]),
    ('\u{e013}', &["ArrowUp", "Arrow_Up", "Up"]),
    ('\u{e014}', &["ArrowRight", "Arrow_Right", "Right"]),
    ('\u{e015}', &["ArrowDown", "Arrow_Down", "Down"]),
    ('\u{e016}', &["Insert"]),
    ('\u{e017}', &["Delete", "Del"]),
    ('\u{e031}', &["F1"]),
    ('\u{e032}', &["F2"]),
    ('\u{e033}', &["F3"]),
    ('\u{e034}', &["F4"]),
    ('\u{e035}', &["F5"]),
    ('\u{e036}', &["F6"]),
    ('\u{e037}', &["F7"]),
    ('\u{e038}', &["F8"]),
    ('\u{e039}', &["F9"]),
    ('\u{e03a}', &["F10"]),
    ('\u{e03b}', &["F11"]),
    ('\u{e03c}', &["F12"]),
    ('\u{e03d}', &["Meta", "Command", "Cmd"]),
];

/// Keys that are held down together, in WebDriver's codes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::browser) struct Chord(pub Vec<char>);

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // The plus key is the last of its chord.
        let (held, last) = match text.strip_suffix('+') {
            Some(held) if held.is_empty() || held.ends_with('+') => (held, Some("+")),
            _ => (text.as_str(), None),
        };
        let keys = held.split_terminator('+').chain(last).map(key);
        match keys.collect::<Option<Vec<_>>>() {
            Some(keys) if (1..=5).contains(&keys.len()) => Ok(Self(keys)),
            _ => Err(format!(
                "`{text:.40}` is not a key; give a character, a name such as Enter, Tab, Escape or \
                 ArrowDown, or a chord such as Control+a"
            )),
        }
    }
}

impl Chord {
    /// The keys as a page's events name them.
    pub fn names(&self) -> Vec<String> {
        let name = |key: &char| match NAMED.iter().find(|(code, _)| code == key) {
            Some((_, names)) => names[0].to_owned(),
            None => key.to_string(),
        };
        self.0.iter().map(name).collect()
    }
}

fn key(name: &str) -> Option<char> {
    let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    match NAMED.iter().find(|(_, names)| is_named(names)) {
        Some((code, _)) => Some(*code),
        None => name.parse().ok().filter(|key| is_text(*key)),
    }
}

/// WebDriver reads the start of the private use area as keys.
fn is_text(character: char) -> bool {
    !character.is_control() && !('\u{e000}'..='\u{e05d}').contains(&character)
}

/// The keys that type `text` and do nothing else. A line break needs a field of many lines.
pub(in crate::browser) fn keystrokes(text: &str, multiline: bool) -> Result<Vec<char>, String> {
    let stroke = |character| match character {
        '\n' if multiline => Ok(ENTER),
        _ if is_text(character) => Ok(character),
        _ => Err(format!(
            "the character U+{:04X} cannot be typed into this field",
            u32::from(character)
        )),
    };
    text.replace("\r\n", "\n").chars().map(stroke).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_are_read_by_any_name() {
        let names = |text: &str| Chord::try_from(text.to_owned()).map(|chord| chord.names());
        assert_eq!(names("ctrl+RETURN").unwrap(), ["Control", "Enter"]);
        assert_eq!(names("Shift++").unwrap(), ["Shift", "+"]);
        assert_eq!(names("+").unwrap(), ["+"]);
        assert_eq!(names("é").unwrap(), ["é"]);
        for bad in ["", "hello", "a++b", "\u{e007}", "a+b+c+d+e+f"] {
            assert!(names(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn text_never_becomes_a_command_key() {
        assert_eq!(keystrokes("a\r\nb", true).unwrap(), ['a', ENTER, 'b']);
        for text in ["a\nb", "\t", "\u{8}", "\u{e009}v"] {
            assert!(keystrokes(text, false).is_err(), "{text:?}");
        }
    }
}
