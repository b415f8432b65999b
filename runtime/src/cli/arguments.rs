//! The commands and their options. The comments are the help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::serve::Serve;
use crate::Format;

/// List, call, check and serve tools for language models
#[derive(Debug, Parser)]
#[command(
    after_help = "Exit codes: 0 success; 1 an error result, no match, a refused tool or a breaking change; \
                        2 wrong usage or input; 3 set-up failed; 4 a change that breaks nothing; \
                        130 interrupted."
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// Use only the tools of these names
    #[arg(long, global = true, value_name = "NAME,...", value_delimiter = ',')]
    pub(super) only: Vec<String>,
    /// Make calls as this caller
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) caller: Option<String>,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// List the tools
    List,
    /// Print the tools' definitions in a provider's format
    Schema {
        /// Such as openai, openai-strict, anthropic, gemini, bedrock or mcp
        #[arg(long, short, default_value = "openai")]
        format: Format,
        /// Only these tools
        names: Vec<String>,
    },
    /// Call one tool and print its result
    Call {
        /// The tool
        name: String,
        /// A JSON object, or - to read one from standard input
        #[arg(default_value = "{}")]
        arguments: String,
        #[command(flatten)]
        approval: Approval,
    },
    /// Run the calls in a provider's response, and print the messages to add to the history
    Respond {
        /// The format of the response
        #[arg(long, short, default_value = "openai")]
        format: Format,
        /// The response, whole or as a saved stream; standard input if it is - or left out
        #[arg(value_parser = file)]
        file: Option<PathBuf>,
        #[command(flatten)]
        approval: Approval,
    },
    /// Find the tools that suit a task
    Search {
        /// Words for the task
        #[arg(required = true)]
        query: Vec<String>,
        /// How many tools at most
        #[arg(long, short = 'n', default_value_t = 5)]
        limit: usize,
    },
    /// Show what each provider's format changes or refuses, and the size of each definition
    Check {
        /// Only these formats
        #[arg(long, short, value_delimiter = ',')]
        format: Vec<Format>,
    },
    /// Print the tools' contract, write it to a file, or check the tools against one
    Contract {
        /// The lock file [default with --check: tools.lock]
        #[arg(value_parser = file)]
        file: Option<PathBuf>,
        /// Write nothing, and say how the tools differ from the file
        #[arg(long)]
        check: bool,
    },
    /// Serve the tools over MCP: on standard input and output, unless --http is given
    Serve(Box<Serve>),
    /// Log in to an MCP server with OAuth, and keep the tokens
    #[cfg(feature = "oauth")]
    #[command(hide = true)]
    Login {
        /// The server's name in the configuration
        server: String,
    },
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct Approval {
    /// Approve every call that needs it, without asking
    #[arg(long, short)]
    pub(super) yes: bool,
}

/// The program may change its folder before the file is read.
fn file(path: &str) -> std::io::Result<PathBuf> {
    match path {
        "-" => Ok(path.into()),
        _ => std::path::absolute(path),
    }
}
