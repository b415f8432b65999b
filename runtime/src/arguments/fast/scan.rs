//! One pass over valid text, with no tree and no allocation.
//!
//! Each step takes an offset and returns the offset past what it accepted. `None` is no verdict: it
//! sends the text to the slow path.

use std::borrow::Cow;
use std::cell::RefCell;
use std::num::NonZeroU32;
use std::ops::Range;

use super::plan::{ArrayPlan, Field, NumberPlan, ObjectPlan, Plan, StringPlan, Variants};
use crate::arguments::options::Options;
use crate::arguments::valid::Valid;
use crate::json::lexer::{
    RESERVED_PREFIX, number_end, plain_end, skip_digits, skip_space, string_end, value_end,
};
use crate::schema::{NodeId, Rules};

/// How many undeclared keys of one object are compared with each other to find a repeated one.
const MAX_OTHER_KEYS: usize = 16;

pub(in crate::arguments) struct Scanner<'a> {
    rules: &'a Rules,
    plans: &'a [Plan],
    text: &'a str,
    /// For a call from a strict format: the members whose `null` only says that they are not given.
    forced_nulls: Option<&'a RefCell<Vec<Range<usize>>>>,
}

impl<'a> Scanner<'a> {
    /// Whether `text` is certainly valid, once forced nulls are left out. Records its members in `valid`.
    #[inline]
    pub(in crate::arguments) fn accepts(
        rules: &'a Rules,
        plans: &'a [Plan],
        text: &'a str,
        options: &Options,
        valid: &mut Valid<'_>,
    ) -> bool {
        let scanner = Self {
            rules,
            plans,
            text,
            forced_nulls: None,
        };
        if options.null_is_absent {
            return scanner.arguments_without_forced_nulls(options, valid);
        }
        scanner.arguments(options, valid)
    }

    #[inline(always)]
    fn arguments(&self, options: &Options, valid: &mut Valid<'_>) -> bool {
        let bytes = self.text.as_bytes();
        let (Some((b'{', start)), Some(root)) =
            (next(bytes, 0), &self.plans[self.rules.root].object)
        else {
            return false;
        };
        let end = self.members(root, start, options.depth_limit(), |key, value, integer| {
            valid.push(key, value, integer);
        });
        end.is_some_and(|end| next(bytes, end).is_none())
    }

    #[inline(never)]
    fn arguments_without_forced_nulls(self, options: &Options, valid: &mut Valid<'_>) -> bool {
        let found = RefCell::default();
        let scanner = Scanner {
            forced_nulls: Some(&found),
            ..self
        };
        let is_valid = scanner.arguments(options, valid);
        if is_valid && !found.borrow().is_empty() {
            let text = without_members(self.text, &found.borrow());
            *valid = Valid::new(Cow::Owned(text), Vec::new());
        }
        is_valid
    }

    /// Steps over the `null` at `start`, and notes that the member from `key` on is to go.
    #[cold]
    fn forced_null(&self, key: usize, start: usize) -> Option<usize> {
        let end = start + "null".len();
        self.forced_nulls?.borrow_mut().push(key..end);
        (self.text.get(start..end) == Some("null")).then_some(end)
    }

    /// Kept out of line, so that the loop over an object's members holds its state in registers.
    #[inline(never)]
    fn value(&self, plan: NodeId, at: usize, depth: usize) -> Option<usize> {
        let (plan, bytes) = (self.plans.get(plan)?, self.text.as_bytes());
        let literal = |allowed: bool, word: &[u8]| {
            (allowed && bytes[at..].starts_with(word)).then_some(at + word.len())
        };
        match bytes.get(at)? {
            b'"' => {
                let (end, escaped) = string_end(bytes, at)?;
                match plan.string {
                    StringPlan::Any => Some(end),
                    StringPlan::Check(id) => self.check_string(id, at..end, escaped).then_some(end),
                    StringPlan::Decline => None,
                }
            }
            b'-' | b'0'..=b'9' => self.number(&plan.number, at),
            b'{' => match &plan.object {
                Some(object) => self.object(object, at, depth),
                None => self.variant(plan.variants.as_ref()?, at, depth),
            },
            b'[' => self.array(plan.array.as_ref()?, at, depth),
            b't' => literal(plan.boolean, b"true"),
            b'f' => literal(plan.boolean, b"false"),
            _ => literal(plan.null, b"null"),
        }
    }

    #[inline(never)]
    fn check_string(&self, id: NodeId, token: Range<usize>, escaped: bool) -> bool {
        let node = &self.rules[id];
        if escaped {
            return serde_json::from_str::<String>(&self.text[token])
                .is_ok_and(|text| node.accepts_string(&text));
        }
        node.accepts_string(&self.text[token.start + 1..token.end - 1])
    }

    #[inline(always)]
    fn number(&self, plan: &NumberPlan, start: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let negative = bytes.get(start) == Some(&b'-');
        let first = start + usize::from(negative);
        let (mut at, mut size) = (first, 0i64);
        while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
            size = size.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            at += 1;
        }
        let digits = at - first;
        if (1..=18).contains(&digits) && (bytes[first] != b'0' || digits == 1) {
            match bytes.get(at) {
                Some(b'.') if plan.short_fractions && digits <= 7 => {
                    let end = skip_digits(bytes, at + 1);
                    if (2..=30).contains(&(end - at))
                        && !matches!(bytes.get(end), Some(b'e' | b'E'))
                    {
                        return Some(end);
                    }
                }
                Some(b'.' | b'e' | b'E') => {}
                _ if negative && size == 0 => {}
                _ if (plan.min..=plan.max).contains(&if negative { -size } else { size }) => {
                    return Some(at);
                }
                _ => {}
            }
        }
        self.check_number(plan.node?, start)
    }

    /// A member's value and its end, if it is a positive integer of up to nine digits that is in range.
    #[inline(always)]
    fn small_integer(&self, plan: NodeId, first: u8, start: usize) -> Option<(u32, usize)> {
        if !(b'1'..=b'9').contains(&first) {
            return None;
        }
        let (mut integer, mut end) = (u32::from(first - b'0'), start + 1);
        loop {
            match *self.text.as_bytes().get(end)? {
                digit @ b'0'..=b'9' if integer < 100_000_000 => {
                    integer = integer * 10 + u32::from(digit - b'0');
                }
                b',' | b'}' => break,
                _ => return None,
            }
            end += 1;
        }
        let NumberPlan { min, max, .. } = self.plans.get(plan)?.number;
        (min..=max)
            .contains(&integer.into())
            .then_some((integer, end))
    }

    #[inline(never)]
    fn check_number(&self, id: NodeId, start: usize) -> Option<usize> {
        let end = number_end(self.text.as_bytes(), start)?;
        self.rules[id]
            .accepts_number(&self.text[start..end], self.rules.typed)
            .then_some(end)
    }

    #[inline(never)]
    fn array(&self, plan: &ArrayPlan, open: usize, depth: usize) -> Option<usize> {
        let (bytes, depth) = (self.text.as_bytes(), depth.checked_sub(1)?);
        let (mut byte, mut at) = next(bytes, open + 1)?;
        let mut count = 0;
        while byte != b']' {
            let end = self.value(*plan.prefix.get(count).unwrap_or(&plan.rest), at, depth)?;
            count += 1;
            (byte, at) = next(bytes, end)?;
            match byte {
                b',' => at = next(bytes, at + 1)?.1,
                b']' => {}
                _ => return None,
            }
        }
        plan.count.contains(count).then_some(at + 1)
    }

    #[inline(never)]
    fn object(&self, plan: &ObjectPlan, open: usize, depth: usize) -> Option<usize> {
        self.members(plan, open, depth, |_, _, _| {})
    }

    /// Looks ahead for the tag, over scalars only, so that no text is read more than twice.
    #[inline(never)]
    fn variant(&self, plan: &Variants, open: usize, depth: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let mut separator = open;
        loop {
            let (_, key) = next(bytes, separator + 1).filter(|(byte, _)| *byte == b'"')?;
            let (key_end, _) = string_end(bytes, key)?;
            let (_, start) = next(bytes, next(bytes, key_end)?.1 + 1)
                .filter(|(byte, _)| !b"[{".contains(byte))?;
            let end = value_end(bytes, start)?;
            if bytes[key + 1..key_end - 1] == *plan.tag {
                return self.object(
                    plan.branches.get(bytes.get(start + 1..end - 1)?)?,
                    open,
                    depth,
                );
            }
            (_, separator) = next(bytes, end).filter(|(byte, _)| *byte == b',')?;
        }
    }

    #[inline(always)]
    fn members(
        &self,
        plan: &ObjectPlan,
        open: usize,
        depth: usize,
        mut record: impl FnMut(Range<usize>, Range<usize>, Option<NonZeroU32>),
    ) -> Option<usize> {
        let (bytes, depth) = (self.text.as_bytes(), depth.checked_sub(1)?);
        let (mut byte, mut at) = next(bytes, open + 1)?;
        let (mut seen, mut likely) = (0u64, 0);
        let mut others = None;
        while byte != b'}' {
            if byte != b'"' {
                return None;
            }
            let key = at + 1;
            let (key_end, value_plan, bit) = match find_field(&plan.fields, likely, bytes, key) {
                Some((index, field)) => {
                    likely = index + 1;
                    (key + field.name.len(), field.plan, 1 << index)
                }
                None => (other_key(bytes, key, &mut others)?, plan.others?, 0),
            };
            let (b':', colon) = next(bytes, key_end + 1)? else {
                return None;
            };
            let (first, start) = next(bytes, colon + 1)?;
            if seen & bit != 0 {
                return None;
            }
            seen |= bit;
            let (integer, end) = match self.small_integer(value_plan, first, start) {
                Some((integer, end)) => (NonZeroU32::new(integer), end),
                None if first == b'n'
                    && plan.dropped_if_null & bit != 0
                    && self.forced_nulls.is_some() =>
                {
                    (None, self.forced_null(at, start)?)
                }
                None => (None, self.value(value_plan, start, depth)?),
            };
            record(key..key_end, start..end, integer);
            (byte, at) = next(bytes, end)?;
            match byte {
                b',' => (byte, at) = next(bytes, at + 1).filter(|(byte, _)| *byte != b'}')?,
                b'}' => {}
                _ => return None,
            }
        }
        (seen & plan.required == plan.required).then_some(at + 1)
    }
}

/// Valid JSON without these members, which are in order, or their commas.
fn without_members(text: &str, members: &[Range<usize>]) -> String {
    let (mut kept, mut copied) = (String::with_capacity(text.len()), 0);
    for member in members {
        kept.push_str(&text[copied..member.start]);
        copied = skip_space(text.as_bytes(), member.end);
        if text[copied..].starts_with(',') {
            copied += 1;
        } else {
            kept.truncate(kept.trim_end().trim_end_matches(',').len());
        }
    }
    kept + &text[copied..]
}

/// The first byte from `at` on that is not white space, and its offset.
#[inline(always)]
fn next(bytes: &[u8], at: usize) -> Option<(u8, usize)> {
    #[cold]
    #[inline(never)]
    fn past_space(bytes: &[u8], at: usize) -> usize {
        skip_space(bytes, at)
    }

    match *bytes.get(at)? {
        byte @ b'!'.. => Some((byte, at)),
        _ => {
            let at = past_space(bytes, at);
            Some((*bytes.get(at)?, at))
        }
    }
}

/// The field whose name and closing quote stand at `at`. Keys tend to come in order, so `likely` is tried first.
#[inline(always)]
fn find_field<'f>(
    fields: &'f [Field],
    likely: usize,
    bytes: &[u8],
    at: usize,
) -> Option<(usize, &'f Field)> {
    #[cold]
    #[inline(never)]
    fn search(fields: &[Field], rest: &[u8]) -> Option<usize> {
        let head = rest.iter().take(8);
        let head = head.rfold(0, |head, &byte| head << 8 | u64::from(byte));
        fields.iter().position(|field| field.is_at(rest, head))
    }

    let rest = bytes.get(at..)?;
    let head = match (rest.first_chunk(), bytes.last_chunk()) {
        (Some(head), _) => u64::from_le_bytes(*head),
        (None, Some(tail)) => u64::from_le_bytes(*tail).unbounded_shr(64 - 8 * rest.len() as u32),
        // No field starts so, which leaves it to the search.
        (None, None) => 0,
    };
    match fields.get(likely) {
        Some(field) if field.is_at(rest, head) => Some((likely, field)),
        _ => search(fields, rest).map(|index| (index, &fields[index])),
    }
}

impl Field {
    /// Whether `text`, whose first eight bytes are `head`, starts with this name and its closing quote.
    #[inline(always)]
    fn is_at(&self, text: &[u8], head: u64) -> bool {
        head & self.mask == self.head
            && (self.name.len() < 8
                || text.get(self.name.len()) == Some(&b'"') && text.starts_with(&self.name))
    }
}

#[derive(Default)]
struct OtherKeys<'a> {
    keys: [&'a [u8]; MAX_OTHER_KEYS],
    count: usize,
}

/// The closing quote of an undeclared key that is new, not reserved, and holds no escape.
#[inline(never)]
fn other_key<'a>(bytes: &'a [u8], at: usize, others: &mut Option<OtherKeys<'a>>) -> Option<usize> {
    let others = others.get_or_insert_default();
    let end = plain_end(bytes, at);
    let key = bytes.get(at..end)?;
    if bytes.get(end) != Some(&b'"')
        || others.keys[..others.count].contains(&key)
        || key.starts_with(RESERVED_PREFIX.as_bytes())
    {
        return None;
    }
    *others.keys.get_mut(others.count)? = key;
    others.count += 1;
    Some(end)
}
