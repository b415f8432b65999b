//! The table of ways in which models mark a call in their text.

use super::opener::Found;
use super::{elements, header, literal, objects};

pub(crate) struct Syntax {
    /// For the log.
    pub(crate) name: &'static str,
    /// What a call starts with.
    pub(crate) opener: &'static str,
    /// Reads from the opener on, and consumes at least that.
    pub(super) read: fn(&str) -> Found<'_>,
    /// What stands around calls, and is no part of the prose.
    pub(super) tokens: &'static [&'static str],
    /// A protocol, which takes calls from anywhere in a text, takes this one only at the start of a line, outside a fence.
    pub(super) needs_own_line: bool,
}

impl Syntax {
    const fn new(
        name: &'static str,
        opener: &'static str,
        read: fn(&str) -> Found<'_>,
        tokens: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            opener,
            read,
            tokens,
            needs_own_line: false,
        }
    }
}

/// Holds JSON, or the elements of Qwen3-Coder or GLM.
pub(crate) const HERMES: Syntax = Syntax::new(
    "Hermes, Qwen or GLM",
    "<tool_call>",
    objects::hermes,
    &[
        "</tool_call>",
        "<|im_end|>",
        "<|endoftext|>",
        "<|observation|>",
    ],
);

/// The same without its opening tag, which Qwen3-Coder often forgets.
pub(crate) const QWEN: Syntax = Syntax {
    needs_own_line: true,
    ..Syntax::new(
        "Qwen",
        elements::QWEN_OPENER,
        elements::qwen,
        &["</tool_call>"],
    )
};

/// Has no opener, and starts at the tool's name: [`elements::opens_bare_glm`] finds it.
pub(super) static BARE_GLM: Syntax = Syntax::new("GLM", "", elements::glm, &[]);

pub(crate) const MISTRAL: Syntax = Syntax::new(
    "Mistral",
    header::MISTRAL_OPENER,
    header::mistral,
    &["</s>"],
);

/// The first whose opener fits is the one that is read.
pub(super) static ALL: [Syntax; 12] = [
    HERMES,
    QWEN,
    MISTRAL,
    Syntax::new(
        "Kimi",
        "<|tool_call_begin|>",
        header::kimi,
        &[
            "<|tool_calls_section_begin|>",
            "<|tool_call_end|>",
            "<|tool_calls_section_end|>",
        ],
    ),
    Syntax::new(
        "DeepSeek",
        "<｜tool▁call▁begin｜>",
        header::deepseek,
        &[
            "<｜tool▁calls▁begin｜>",
            "<｜tool▁call▁end｜>",
            "<｜tool▁calls▁end｜>",
            "<｜end▁of▁sentence｜>",
        ],
    ),
    Syntax::new(
        "DeepSeek DSML",
        "<｜DSML｜invoke name=",
        elements::dsml,
        &[
            "<｜DSML｜tool_calls>",
            "</｜DSML｜tool_calls>",
            "<｜DSML｜function_calls>",
            "</｜DSML｜function_calls>",
        ],
    ),
    Syntax::new(
        "MiniMax",
        "<invoke name=",
        elements::minimax,
        &[
            "<minimax:tool_call>",
            "</minimax:tool_call>",
            "<function_calls>",
            "</function_calls>",
        ],
    ),
    Syntax::new(
        "harmony",
        "to=functions.",
        header::harmony,
        &[
            "<|start|>assistant",
            "<|channel|>commentary",
            "<|end|>",
            "<|call|>",
            "<|return|>",
        ],
    ),
    Syntax::new(
        "Gemma",
        "<|tool_call>",
        literal::gemma,
        &[
            "<tool_call|>",
            "<|tool_response>",
            "<turn|>",
            "<end_of_turn>",
        ],
    ),
    Syntax::new(
        "FunctionGemma",
        "<start_function_call>",
        literal::function_gemma,
        &["<end_function_call>", "<start_function_response>"],
    ),
    Syntax::new(
        "pythonic or JSON list",
        "[",
        literal::list,
        &[
            "<|tool_call_start|>",
            "<|tool_call_end|>",
            "<|python_start|>",
            "<|python_end|>",
        ],
    ),
    Syntax::new(
        "Llama or JSON",
        "{",
        objects::bare,
        &["<|python_tag|>", "<|eom_id|>", "<|eot_id|>"],
    ),
];
