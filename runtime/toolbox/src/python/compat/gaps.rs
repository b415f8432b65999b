//! Tells an error that comes of what monty lacks from one that Python would raise too.

use ruff_python_stdlib::builtins::is_python_builtin;

/// How the message of every refusal begins, the prelude's too.
const LACKS: &str = "The embedded interpreter";

/// A part of monty's error, and what to write instead. The first that fits counts.
#[rustfmt::skip]
const GAPS: &[(&str, &str)] = &[
    ("support yield", "Build and return a list."),
    ("support class inheritance", "Use a plain class, and raise built-in exceptions."),
    ("support pattern matching", "Use if and elif."),
    ("support the 'del' statement", "Only `del x[key]` works; assign None to a name."),
    ("support method decorators", "Use a plain method or function."),
    ("in this context", "Call tools in a for loop or a list comprehension."),
    ("not yet support", ""),
    ("Internal error in monty: exceptions", "Give an exception one string."),
    ("Source is too deeply nested", "Split the expression."),
    ("invalid unpacking target", "Unpack into plain names first."),
    ("unsupported operand type(s) for %: 'str'", "Use an f-string."),
    ("'bool' and 'int'", "Use int() on the bool."),
    ("'int' and 'bool'", "Use int() on the bool."),
    ("'bool' and 'bool'", "Use int() on the bool."),
    ("'bool' and 'float'", "Use int() on the bool."),
    ("'float' and 'bool'", "Use int() on the bool."),
    ("'int' and 'float'", "Use float() on the integer."),
    ("'float' and 'int'", "Use float() on the integer."),
    ("must be real number, not int", "Use float() on the integer."),
    ("'int' object cannot be interpreted as an integer", "The integer must fit in 64 bits here."),
    ("'type' and 'type'", "Give isinstance() a tuple of types."),
    ("set' and 'set'", "Use issubset() or issuperset()."),
    ("set' and 'frozenset'", "Use issubset() or issuperset()."),
    ("between instances of 'dict_keys'", "Use set() and issubset()."),
    ("unsupported operand type(s) for |: 'collections.", "Use update()."),
    ("'datetime.timedelta' and 'float'", "Compute with total_seconds()."),
    ("'float' and 'datetime.timedelta'", "Compute with total_seconds()."),
    ("'datetime.timedelta' and 'datetime.timedelta'", "Compute with total_seconds()."),
    ("can only concatenate list", "Use extend(), or list() on the other side."),
    ("integers or slices, not slice", "Assign to one slice at a time."),
    ("'ResumedMatch' object is not subscriptable", "Use group()."),
    ("'type' object is not subscriptable", "Write such types only in annotations."),
    ("_SpecialForm' object is not", "Write such types only in annotations."),
    ("no such group", "Give start(), end() and span() a group's number."),
    ("to bytes", "Use bytes.fromhex() or encode()."),
    ("unknown encoding", "Use UTF-8, UTF-16 or ASCII."),
    ("cannot import name", ""),
    ("loads() got an unexpected keyword", "Convert the values afterwards."),
    ("dumps() got an unexpected keyword", "Convert the values first."),
    ("takes no keyword arguments", "Pass the arguments by position."),
    ("TypeError: set.", "Pass one set at a time."),
    ("TypeError: re.Match.", ""),
    ("Target of repeat operator", "Do not repeat a group that holds only an assertion."),
    ("backtrack", "Apply the pattern to one line at a time."),
    ("hex escape", "A string cannot hold half of a surrogate pair."),
];

/// Attributes that Python's built-in types have, and monty's have not.
const ATTRIBUTES: &str = "add_note as_integer_ratio bit_count bit_length conjugate ctime denominator \
    difference_update dst expandtabs fold format_map hex imag intersection_update is_integer \
    isocalendar isprintable numerator real start step stop symmetric_difference_update timetuple \
    timetz to_bytes translate tzname utcoffset utctimetuple with_traceback";

/// Types that lack too many attributes to list.
const PARTIAL_TYPES: &str = "Module Pattern ResumedMatch builtin_function_or_method function \
    json.JSONDecodeError module range re.Match";

/// The refusal of a script that uses `what`.
pub(in crate::python) fn refusal(what: &str, instead: &str) -> String {
    format!("NotImplementedError: {LACKS} has no {what}. {instead}")
}

/// The message to give in place of an exception's `Type: message`, if that may be monty's fault.
pub(in crate::python) fn explain(summary: &str) -> Option<String> {
    if let Some(message) = summary.strip_prefix("NotImplementedError: ")
        && message.starts_with(LACKS)
    {
        return Some(message.to_owned());
    }
    let advice = advice(summary)?;
    let message = format!(
        "{LACKS} cannot run this, though it may be valid Python ({summary:.300}). {advice}"
    );
    Some(message.trim_end().to_owned())
}

fn advice(summary: &str) -> Option<&'static str> {
    let has = |words: &str, word: &str| words.split(' ').any(|it| it == word);
    let quoted: Vec<_> = summary.split('\'').skip(1).step_by(2).take(2).collect();
    let is_gap = match (summary.split(':').next()?, &quoted[..]) {
        ("NameError", [name]) => is_python_builtin(name, 14, false),
        ("AttributeError", ["NoneType", _]) => false,
        ("AttributeError", [kind, name]) => {
            has(PARTIAL_TYPES, kind)
                || has(ATTRIBUTES, name)
                || summary.contains(": type object")
                || summary.contains(": module")
        }
        // Python reads any script's digits, and `1_0.5`.
        ("ValueError", [text]) if summary.contains("for int()") || summary.contains("to float") => {
            let is_digit = |c: char| c.is_numeric() || "+-._ ".contains(c);
            text.chars().all(is_digit) && (text.contains('_') || !text.is_ascii())
        }
        ("ValueError", _) if summary.contains("chr() arg") => true,
        // These hold the script's own words, or a tool's.
        ("AssertionError" | "Exception" | "KeyError" | "ValueError", _) => false,
        ("RuntimeError", _) if !summary.contains("Internal error in monty") => false,
        _ => {
            let gap = GAPS.iter().find(|(part, _)| summary.contains(part));
            return gap.map(|(_, advice)| *advice);
        }
    };
    is_gap.then_some("")
}
