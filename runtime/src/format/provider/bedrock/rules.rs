//! The schemas that Bedrock takes in strict mode. Otherwise they are Anthropic's.

use crate::format::adapt::Rules;
use crate::format::provider::anthropic::rules::CLAUDE_STRICT;

pub(crate) static BEDROCK_STRICT: Rules = Rules {
    takes: |keyword, value, node| {
        matches!(keyword, "minLength" | "maxLength") || (CLAUDE_STRICT.takes)(keyword, value, node)
    },
    ..CLAUDE_STRICT
};
