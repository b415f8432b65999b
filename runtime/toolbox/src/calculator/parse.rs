//! Python's grammar for arithmetic, evaluated as it is read.

use num_bigint::BigInt;

use super::functions::{FUNCTIONS, call, constant};
use super::number::{Number, Operator, Outcome};

/// Parentheses, calls, signs and powers within one another. It bounds the stack.
const MAX_DEPTH: usize = 100;

const SUMS: &[(&str, Operator)] = &[
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("−", Operator::Subtract),
];
const PRODUCTS: &[(&str, Operator)] = &[
    ("*", Operator::Multiply),
    ("×", Operator::Multiply),
    ("//", Operator::FloorDivide),
    ("/", Operator::Divide),
    ("÷", Operator::Divide),
    ("%", Operator::Remainder),
];

pub(super) fn evaluate(expression: &str) -> Outcome {
    let mut reader = Reader {
        whole: expression,
        rest: expression.trim_start(),
        depth: 0,
    };
    let value = reader.sum()?;
    if !reader.rest.is_empty() {
        return Err(reader.expected("an operator"));
    }
    Ok(value)
}

struct Reader<'a> {
    whole: &'a str,
    /// Never begins with white space.
    rest: &'a str,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn sum(&mut self) -> Outcome {
        self.chain(SUMS, |reader| reader.chain(PRODUCTS, Self::signed))
    }

    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        operand: fn(&mut Self) -> Outcome,
    ) -> Outcome {
        let mut value = operand(self)?;
        while let Some((_, operator)) = operators.iter().find(|(sign, _)| self.eat(sign)) {
            value = value.apply(*operator, &operand(self)?)?;
        }
        Ok(value)
    }

    /// A sign binds looser than `**` on its right, and tighter than one on its left.
    fn signed(&mut self) -> Outcome {
        if self.depth == MAX_DEPTH {
            return Err(format!(
                "The expression nests more than {MAX_DEPTH} levels deep."
            ));
        }
        self.depth += 1;
        let value = if self.eat("-") || self.eat("−") {
            self.signed()?.negated()
        } else if self.eat("+") {
            self.signed()?
        } else {
            match self.atom()? {
                base if self.eat("**") => base.apply(Operator::Power, &self.signed()?)?,
                value => value,
            }
        };
        self.depth -= 1;
        Ok(value)
    }

    fn atom(&mut self) -> Outcome {
        if self.eat("(") {
            let value = self.sum()?;
            return self.require(")", "an operator or `)`").map(|()| value);
        }
        match self.rest.chars().next() {
            Some('0'..='9' | '.') => self.number(),
            Some(first) if first.is_alphabetic() || first == '_' => self.named(),
            _ => Err(self.expected("a number, a name or `(`")),
        }
    }

    fn named(&mut self) -> Outcome {
        let name = self.take(word_length(self.rest));
        if let Some(value) = constant(name) {
            return Ok(value);
        }
        if !FUNCTIONS.contains(&name) {
            return Err(format!(
                "The name `{name:.40}` is unknown. The only names are pi, e, {}.",
                FUNCTIONS.join(", ")
            ));
        }
        self.require("(", "`(`")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.sum()?);
            if !self.rest.starts_with(')') {
                self.require(",", "an operator, `,` or `)`")?;
            }
        }
        call(name, &arguments)
    }

    fn number(&mut self) -> Outcome {
        let mut length = word_length(self.rest);
        let (word, after) = self.rest.split_at(length);
        if word.ends_with(['e', 'E']) && !word.contains(['x', 'X']) && after.starts_with(['+', '-'])
        {
            length += 1 + word_length(&after[1..]);
        }
        let text = self.take(length);
        literal(&text.to_ascii_lowercase()).unwrap_or_else(|| {
            Err(format!(
                "`{text:.40}` is not a number. Write no units or leading zeros, and `*` for every product."
            ))
        })
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, sign: &str) -> bool {
        let found = self.rest.starts_with(sign);
        if found {
            self.take(sign.len());
        }
        found
    }

    fn require(&mut self, sign: &str, wanted: &str) -> Outcome<()> {
        if self.eat(sign) {
            Ok(())
        } else {
            Err(self.expected(wanted))
        }
    }

    fn expected(&self, wanted: &str) -> String {
        let Some(found) = self.rest.chars().next() else {
            return format!("Expected {wanted}, but the expression ended.");
        };
        let hint = match found {
            '^' => " Write a power with `**`.",
            ',' => " Write numbers without commas, and one expression at a time.",
            '=' => " Write only the expression, with no `=`.",
            _ => "",
        };
        let place = self.whole[..self.whole.len() - self.rest.len()]
            .chars()
            .count()
            + 1;
        let found = found.escape_debug();
        format!("Expected {wanted} at character {place}, but found `{found}`.{hint}")
    }
}

fn word_length(text: &str) -> usize {
    let ends = |c: char| !c.is_alphanumeric() && c != '_' && c != '.';
    text.find(ends).unwrap_or(text.len())
}

/// `None` if Python would not read the text, which is in lower case, as a number.
fn literal(text: &str) -> Option<Outcome> {
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    let is_digit = |c: char| c.is_digit(radix);
    let between_digits =
        |(at, _)| digits[..at].ends_with(is_digit) && digits[at + 1..].starts_with(is_digit);
    if !digits.match_indices('_').all(between_digits) {
        return None;
    }
    let digits = digits.replace('_', "");
    if radix == 10 && digits.contains(['.', 'e']) {
        return digits.parse().ok().map(Number::float);
    }
    // "010" is octal in some languages and ten in others.
    if radix == 10 && digits.starts_with('0') && digits.contains(|c| c != '0') {
        return None;
    }
    BigInt::parse_bytes(digits.as_bytes(), radix).map(Number::int)
}
