//! From a question to a statement, through a model.

use std::sync::Arc;

use tooldef::model::{AnyModel, History, Model, Request};
use tooldef::{TextIndex, ToolError};

use super::dialect::Dialect;
use super::driver::Failure;
use super::schema::{Table, list};
use crate::rag::{Passage, Retrieve};

/// The most tables that are chosen for themselves, and the most with those that join them.
const RELEVANT_TABLES: usize = 10;
const MOST_TABLES: usize = 15;
/// The most bytes of definitions in a prompt; one table is always given.
const DEFINITIONS: usize = 48 * 1024;
/// How a model says that the tables hold no answer.
const CANNOT: &str = "CANNOT:";

/// One question, put to a model.
pub(super) struct Writer<'a> {
    model: &'a AnyModel,
    system: String,
    history: History,
    corrected: bool,
}

impl<'a> Writer<'a> {
    pub(super) async fn new(
        model: &'a AnyModel,
        retriever: Option<&dyn Retrieve>,
        question: &str,
        tables: &[Arc<Table>],
        dialect: Dialect,
        writable: bool,
    ) -> Result<Self, ToolError> {
        if question.trim().is_empty() {
            return Err(ToolError::new("The question is empty."));
        }
        if tables.is_empty() {
            return Err(ToolError::new(
                "There are no tables to ask about. Try other `schema_names`.",
            ));
        }
        let notes = match retriever {
            Some(retriever) => retriever
                .passages(question, RELEVANT_TABLES)
                .await?
                .into_passages(),
            None => Vec::new(),
        };
        let mut history = History::new();
        history.push_user(question);
        Ok(Self {
            model,
            system: instructions(question, tables, &notes, dialect, writable),
            history,
            corrected: false,
        })
    }

    /// The model's next statement.
    pub(super) async fn draft(&mut self) -> Result<String, ToolError> {
        let request = Request::from_history(self.history.clone()).with_system(&self.system);
        let turn = self.model.complete(request).await.map_err(|error| {
            ToolError::new("The model that writes SQL failed. Write the query yourself.")
                .with_source(error)
        })?;
        // Half a statement may be valid, and mean something else.
        if turn.cut_off().is_some() || turn.text().trim().is_empty() {
            return Err(ToolError::new(
                "The model that writes SQL did not finish. Write the query yourself.",
            ));
        }
        self.history.push_assistant(turn.text());
        let sql = statement_in(turn.text());
        match sql.strip_prefix(CANNOT) {
            Some(reason) => Err(ToolError::new(format!(
                "The tables do not answer that: {}",
                excerpt(reason.trim())
            ))),
            None => Ok(sql.to_owned()),
        }
    }

    /// Tells the model what was wrong with its statement, or gives up if it has been told once.
    pub(super) fn correct(&mut self, sql: &str, failure: Failure) -> Result<(), ToolError> {
        let Failure::Rejected(fault) = failure else {
            return Err(failure.into_error());
        };
        if std::mem::replace(&mut self.corrected, true) {
            return Err(ToolError::new(format!(
                "No valid query was found. {fault}\nThe last attempt: {}",
                excerpt(sql)
            )));
        }
        (self.history).push_user(format!(
            "{fault}\nReply with the corrected statement alone."
        ));
        Ok(())
    }
}

fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(2000)]
}

/// What stands in the first code fence, if there is one, for models add prose whatever they are told.
fn statement_in(reply: &str) -> &str {
    let reply = reply.trim();
    let Some((opening, _)) = (reply.match_indices("```"))
        .find(|(at, _)| *at == 0 || reply[..*at].ends_with(['\n', ' ']))
    else {
        return reply;
    };
    match reply[opening + 3..].find("```") {
        Some(length) => &reply[opening..opening + length + 6],
        None => reply,
    }
}

fn instructions(
    question: &str,
    tables: &[Arc<Table>],
    notes: &[Passage],
    dialect: Dialect,
    writable: bool,
) -> String {
    let kind = if writable {
        "statement"
    } else {
        "SELECT statement"
    };
    let mut text = format!(
        "Write one {} {kind} for the user's request, using only the tables and columns below. \
         Reply with the SQL alone. If the tables cannot serve the request, reply with {CANNOT} and the reason.\n\n",
        dialect.name()
    );
    let mut shown = relevant(question, tables, notes);
    shown.retain(|at| {
        let has_room = text.len() < DEFINITIONS;
        if has_room {
            text += &tables[*at].definition(dialect);
        }
        has_room
    });
    let others = (0..tables.len()).filter(|at| !shown.contains(at));
    let others: Vec<String> = others.map(|at| tables[at].full_name()).collect();
    if !others.is_empty() {
        text += &format!("\nOther tables: {}\n", list(others.into_iter(), 2000));
    }
    for note in notes {
        text += &format!("\nNote from {note}\n");
    }
    text
}

/// The positions of the tables to show, the most relevant first.
fn relevant(question: &str, tables: &[Arc<Table>], notes: &[Passage]) -> Vec<usize> {
    let all = || 0..tables.len();
    let is_source = |note: &Passage, table: &Table| {
        let file = note.source().rsplit('/').next().unwrap_or_default();
        table.is_named(file)
            || (file.rsplit_once('.')).is_some_and(|(stem, _)| table.is_named(stem))
    };
    let retrieved =
        (notes.iter()).flat_map(|note| all().filter(move |at| is_source(note, &tables[*at])));
    // Thrice, since a table's name says more than a column's.
    let texts =
        (tables.iter()).map(|table| format!("{0} {0} {0} {1}", table.name, table.keywords()));
    let index = TextIndex::new(texts);
    let texts = [question]
        .into_iter()
        .chain(notes.iter().map(Passage::text));
    let matched = texts.flat_map(|text| index.search(text, RELEVANT_TABLES));

    let mut chosen = Vec::new();
    extend(
        &mut chosen,
        retrieved.chain(matched.map(|(at, _)| at)),
        RELEVANT_TABLES,
    );
    let joins =
        |a: usize, b: usize| tables[a].refers_to(&tables[b]) || tables[b].refers_to(&tables[a]);
    let joined = (chosen.clone().into_iter()).flat_map(|a| all().filter(move |b| joins(a, *b)));
    extend(&mut chosen, joined, MOST_TABLES);
    extend(&mut chosen, all(), RELEVANT_TABLES);
    chosen
}

fn extend(chosen: &mut Vec<usize>, more: impl Iterator<Item = usize>, limit: usize) {
    for at in more {
        if chosen.len() >= limit {
            break;
        }
        if !chosen.contains(&at) {
            chosen.push(at);
        }
    }
}
