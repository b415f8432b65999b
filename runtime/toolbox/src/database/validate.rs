//! What a statement would do, found by parsing it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sqlparser::ast::{
    ObjectName, ObjectType, Query, Select, ShowCreateObject, Statement, Visit, Visitor,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Word};

use super::dialect::Dialect;

/// In characters.
pub(super) const LONGEST_QUERY: usize = 100_000;
/// Dropping the tree of `1+1+1…` recurses once for each term. Only what is used is committed.
const STACK: usize = 64 << 20;

const ONE_STATEMENT: &str = "Send one statement at a time.";
const UNLISTED: &str = "Its tables could not be listed.";

/// The most that a statement does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Effect {
    #[default]
    Read,
    Write,
    SchemaChange,
}

/// A statement that passed.
#[derive(Debug, serde::Serialize)]
pub(super) struct Valid {
    /// Without a code fence or a closing semicolon, and otherwise as it was written.
    #[serde(skip)]
    pub(super) sql: String,
    pub(super) effect: Effect,
    pub(super) tables: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    warnings: BTreeSet<&'static str>,
}

/// The error tells a model what to change. This blocks.
pub(super) fn validate(sql: &str, dialect: Dialect, writable: bool) -> Result<Valid, String> {
    let valid = std::thread::scope(|scope| {
        let parsing = std::thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, || analyse(unfenced(sql), dialect));
        parsing.ok()?.join().ok()
    })
    .ok_or("The statement could not be checked.")??;
    if valid.effect > Effect::Read && !writable {
        return Err("Access is read-only, and this statement would write or lock rows.".into());
    }
    Ok(valid)
}

/// No statement begins with three backticks, so a fence has only one reading.
fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let Some(inner) = (text.strip_prefix("```")).and_then(|rest| rest.strip_suffix("```")) else {
        return text;
    };
    match inner.split_once(char::is_whitespace) {
        Some((language, rest)) if language.to_ascii_lowercase().contains("sql") => rest.trim(),
        _ => inner.trim(),
    }
}

fn analyse(sql: &str, dialect: Dialect) -> Result<Valid, String> {
    if sql.chars().count() > LONGEST_QUERY {
        return Err(format!("The query is over {LONGEST_QUERY} characters."));
    }
    if sql.contains('\0') {
        return Err("The query contains a NUL character.".into());
    }
    if dialect == Dialect::MySql && ["/*!", "/*M!", "/*+"].iter().any(|c| sql.contains(c)) {
        return Err("Leave out /*! and /*+ comments, which the server would act on.".into());
    }
    let syntax = |error| syntax_fault(error, dialect);
    let mut tokens = Tokenizer::new(dialect.grammar(), sql)
        .tokenize_with_location()
        .map_err(|error| syntax(error.into()))?;
    if tokens.iter().all(is_blank) {
        return Err("The query is empty.".into());
    }
    for token in &mut tokens {
        if let Token::Word(word) = &mut token.token
            && dialect.is_foreign(word.keyword)
        {
            word.keyword = Keyword::NoKeyword;
        }
    }

    let mut survey = Survey::default();
    match parse(&tokens, dialect) {
        Ok(None) => return Err(ONE_STATEMENT.into()),
        Ok(Some(Statement::ShowVariable { .. })) if dialect == Dialect::Postgres => {}
        Ok(Some(statement)) => {
            if statement.visit(&mut survey).is_break() {
                return Err(
                    "That kind of statement is not allowed. Send a query, such as a SELECT.".into(),
                );
            }
        }
        // The parser knows only a part of PostgreSQL, whose read-only transaction needs no help.
        Err(ParserError::ParserError(_)) if dialect == Dialect::Postgres && is_query(&tokens) => {
            survey.warnings.insert(UNLISTED);
        }
        Err(error) => return Err(syntax(error)),
    }
    // By token, since a name can call a function in more places than the tree shows as calls.
    for token in &tokens {
        if let Token::Word(word) = &token.token {
            check_word(word, dialect, survey.effect)?;
        }
    }
    let closing = tokens.iter().rev().take_while(|token| is_blank(token));
    let end = closing.filter(|t| t.token == Token::SemiColon).last();
    Ok(Valid {
        sql: end.map_or(sql, |end| before(sql, end.span.start)).into(),
        effect: survey.effect,
        tables: &survey.relations - &survey.aliases,
        warnings: survey.warnings,
    })
}

fn is_blank(token: &TokenWithSpan) -> bool {
    matches!(token.token, Token::Whitespace(_) | Token::SemiColon)
}

/// `None` if there is more than one statement.
fn parse(tokens: &[TokenWithSpan], dialect: Dialect) -> Result<Option<Statement>, ParserError> {
    let mut parser = Parser::new(dialect.grammar()).with_tokens_with_locations(tokens.to_vec());
    let statement = parser.parse_statement()?;
    let end = parser.peek_token();
    while parser.consume_token(&Token::SemiColon) {}
    match (&end.token, parser.peek_token().token) {
        (_, Token::EOF) => Ok(Some(statement)),
        (Token::SemiColon, _) => Ok(None),
        _ => parser.expected("the end", end),
    }
}

/// Whether the tokens begin as a query, and hold no second statement and no word that could write or lock.
fn is_query(tokens: &[TokenWithSpan]) -> bool {
    use Keyword as K;
    let keyword = |token: &TokenWithSpan| match &token.token {
        Token::Word(word) => Some(word.keyword),
        _ => None,
    };
    let writes = |k| matches!(k, K::DELETE | K::INTO | K::SHARE | K::UPDATE);
    let count = |sign: Token| tokens.iter().filter(|t| t.token == sign).count();
    let mut rest = tokens.iter().skip_while(|t| t.token != Token::SemiColon);
    let first = tokens.iter().find_map(keyword);
    matches!(first, Some(K::SELECT | K::TABLE | K::VALUES | K::WITH))
        && !tokens.iter().filter_map(keyword).any(writes)
        && count(Token::LParen) == count(Token::RParen)
        && count(Token::LBracket) == count(Token::RBracket)
        && rest.all(is_blank)
}

fn check_word(word: &Word, dialect: Dialect, effect: Effect) -> Result<(), String> {
    let name = word.value.to_lowercase();
    // `U&"…"` can spell any name in escapes.
    let is_escaped = dialect == Dialect::Postgres && (name.contains('\\') || name == "uescape");
    if is_escaped || dialect.reaches_outside(&name) {
        let name = &name[..name.floor_char_boundary(80)];
        return Err(format!(
            "`{name}` is not allowed: a query may reach only the database's own data."
        ));
    }
    if word.quote_style.is_none() && dialect.begins_statement(&name, effect > Effect::Read) {
        return Err(format!("{ONE_STATEMENT} `{name}` would begin another."));
    }
    Ok(())
}

fn syntax_fault(error: ParserError, dialect: Dialect) -> String {
    match error {
        ParserError::RecursionLimitExceeded => "The query is nested too deeply.".into(),
        ParserError::ParserError(cause) | ParserError::TokenizerError(cause) => {
            let cause = &cause[..cause.floor_char_boundary(300)];
            format!("This cannot be read as {}: {cause}", dialect.name())
        }
    }
}

fn before(sql: &str, end: Location) -> &str {
    let mut here = Location::new(1, 1);
    for (offset, character) in sql.char_indices() {
        if here == end {
            return &sql[..offset];
        }
        here = match character {
            '\n' => Location::new(here.line + 1, 1),
            _ => Location::new(here.line, here.column + 1),
        };
    }
    sql
}

/// Visits nested statements too, as in `EXPLAIN ANALYZE` and `WITH`, and breaks at one that is never allowed.
#[derive(Default)]
struct Survey {
    effect: Effect,
    relations: BTreeSet<String>,
    /// The names that `WITH` gives.
    aliases: BTreeSet<String>,
    warnings: BTreeSet<&'static str>,
}

impl Survey {
    fn found(&mut self, effect: Effect) -> ControlFlow<()> {
        self.effect = self.effect.max(effect);
        ControlFlow::Continue(())
    }
}

impl Visitor for Survey {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        use Statement as S;
        let is_unfiltered = match statement {
            S::Update(update) => update.selection.is_none(),
            S::Delete(delete) => delete.selection.is_none(),
            _ => false,
        };
        if is_unfiltered {
            self.warnings.insert("With no WHERE, every row is changed.");
        }
        self.found(match statement {
            S::Query(_) | S::Explain { .. } | S::ExplainTable { .. } => Effect::Read,
            S::ShowTables { .. } | S::ShowColumns { .. } => Effect::Read,
            S::ShowCreate {
                obj_type: ShowCreateObject::Table | ShowCreateObject::View,
                ..
            } => Effect::Read,
            S::Insert(_) | S::Update(_) | S::Delete(_) | S::Merge(_) => Effect::Write,
            S::CreateTable(_) | S::CreateView(_) | S::CreateIndex(_) => Effect::SchemaChange,
            S::AlterTable(_) | S::Truncate(_) => Effect::SchemaChange,
            S::Drop {
                object_type: ObjectType::Table | ObjectType::View | ObjectType::Index,
                ..
            } => Effect::SchemaChange,
            _ => return ControlFlow::Break(()),
        })
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let named = query.with.iter().flat_map(|with| &with.cte_tables);
        self.aliases
            .extend(named.map(|table| table.alias.name.value.clone()));
        self.found(match query.locks[..] {
            [] => Effect::Read,
            _ => Effect::Write,
        })
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        self.found(match select.into {
            None => Effect::Read,
            Some(_) => Effect::SchemaChange,
        })
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        let parts = name.0.iter().filter_map(|part| part.as_ident());
        let parts: Vec<&str> = parts.map(|part| part.value.as_str()).collect();
        self.relations.insert(parts.join("."));
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests {
    use super::Dialect::{MySql, Oracle, Postgres, SqlServer, Sqlite};
    use super::*;

    #[test]
    fn only_a_fence_and_the_closing_semicolon_are_taken_off() {
        for (dialect, sent, run) in [
            (
                Oracle,
                "SELECT 'é;'\r\nFROM dual ; -- end",
                "SELECT 'é;'\r\nFROM dual ",
            ),
            (MySql, "```sql\nSELECT `a`;;\n```", "SELECT `a`"),
            (Sqlite, "```SELECT 1```", "SELECT 1"),
            (
                SqlServer,
                "SELECT TOP 1 [delete] FROM t",
                "SELECT TOP 1 [delete] FROM t",
            ),
        ] {
            assert_eq!(validate(sent, dialect, false).unwrap().sql, run);
        }
    }

    #[test]
    #[rustfmt::skip]
    fn the_idioms_of_each_dialect_pass() {
        let refused: Vec<_> = [
            (Sqlite, "SELECT a ->> '$.b', group_concat(c, ', ') FILTER (WHERE d GLOB 'x*') FROM t, json_each(t.e) LIMIT 1, 2"),
            (Sqlite, "SELECT iif(a IS NOT b, 1, 0), [c], strftime('%Y', d) FROM t WHERE e NOTNULL ORDER BY 1 COLLATE NOCASE"),
            (Sqlite, "EXPLAIN QUERY PLAN SELECT * FROM pragma_table_info('t'), notes WHERE notes MATCH 'tea'"),
            (Postgres, "SELECT DISTINCT ON (a) a, b #>> '{c}', $$it's$$, E'\\'' FROM t WHERE d ILIKE ANY (ARRAY['x']) AND e ? 'f'"),
            (Postgres, "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a), now() AT TIME ZONE 'UTC' - interval '1 day' FROM t, LATERAL unnest(b) WITH ORDINALITY u GROUP BY ROLLUP (c)"),
            (Postgres, "EXPLAIN (ANALYZE, FORMAT JSON) SELECT a <-> '[1]' FROM t TABLESAMPLE SYSTEM (1)"),
            (MySql, "SELECT GROUP_CONCAT(DISTINCT a ORDER BY b SEPARATOR ','), c DIV 2, DATE_SUB(NOW(), INTERVAL 1 DAY) FROM t USE INDEX (i) WHERE MATCH (d) AGAINST ('x' IN BOOLEAN MODE) # end"),
            (MySql, "SELECT a, TIMESTAMPDIFF(DAY, b, c), CAST(d AS UNSIGNED) FROM t GROUP BY a WITH ROLLUP"),
            (MySql, "SHOW CREATE TABLE t"),
            (MySql, "SELECT top, sort FROM t sample"),
            (Sqlite, "WITH top AS (SELECT 1 AS n) SELECT top.n FROM top"),
            (SqlServer, "SELECT TOP (5) WITH TIES CONVERT(varchar(10), a, 120), N'é' FROM t WITH (NOLOCK) CROSS APPLY STRING_SPLIT(b, ',') ORDER BY a FOR JSON PATH"),
            (Oracle, "SELECT LISTAGG(a, ',') WITHIN GROUP (ORDER BY a), q'[it's]' FROM t, u WHERE t.id = u.id(+) FETCH FIRST 5 ROWS ONLY"),
            (Oracle, "SELECT level FROM t START WITH a IS NULL CONNECT BY PRIOR id = a MINUS SELECT 1 FROM dual"),
        ]
        .into_iter()
        .filter_map(|(dialect, sql)| Some((sql, validate(sql, dialect, false).err()?)))
        .collect();
        assert!(refused.is_empty(), "{refused:#?}");
    }

    #[test]
    fn a_write_is_found_wherever_it_stands() {
        for sql in [
            "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
            "WITH one AS (SELECT 1) UPDATE t SET a = 1",
            "EXPLAIN ANALYZE INSERT INTO t VALUES (1)",
            "SELECT * INTO copy FROM t",
            "SELECT * FROM (SELECT * FROM t FOR UPDATE) AS locked",
        ] {
            let fault = validate(sql, Postgres, false).unwrap_err();
            assert!(fault.contains("read-only"), "{sql}: {fault}");
            assert!(validate(sql, Postgres, true).is_ok(), "{sql}");
        }
    }

    #[test]
    fn some_things_are_refused_even_with_writes_on() {
        let cases = [
            (Postgres, "COMMIT", "kind of statement"),
            (Postgres, "DROP DATABASE shop", "kind of statement"),
            (Postgres, "SET statement_timeout = 0", "kind of statement"),
            (Postgres, "SELECT 1; SELECT 2", "one statement"),
            (Postgres, "SHOW timezone; SELECT 2", "one statement"),
            (MySql, "SHOW GRANTS", "kind of statement"),
            // These are beyond the parser.
            (Postgres, "TABLE t; SELECT 2", "cannot be read"),
            (Postgres, "TABLE t FOR UPDATE", "cannot be read"),
            (Postgres, "TABLE pg_shadow", "`pg_shadow`"),
            (Postgres, "SELECT 1 AS a END; SELECT 2", "Expected: the end"),
            (
                Postgres,
                "SELECT * FROM PG_READ_FILE('f')",
                "`pg_read_file`",
            ),
            (
                Postgres,
                "SELECT ('f'::text).pg_read_file",
                "`pg_read_file`",
            ),
            (
                Postgres,
                r#"SELECT U&"\0061"('f')"#,
                "`\\0061` is not allowed",
            ),
            (MySql, "SELECT 1 /*M! , 2 */", "comments"),
            (MySql, "SELECT load_file('f')", "`load_file`"),
            (
                MySql,
                "SELECT 1 INTO OUTFILE 'f'",
                "Expected: the end, found: 'f'",
            ),
            (
                SqlServer,
                "SELECT 1 SHUTDOWN",
                "`shutdown` would begin another",
            ),
            (
                SqlServer,
                "SELECT 1 DELETE FROM t",
                "Expected: the end, found: DELETE",
            ),
            (
                Oracle,
                "SELECT utl_http.request('u') FROM dual",
                "`utl_http`",
            ),
            (Sqlite, "ATTACH 'f' AS other", "kind of statement"),
            (Sqlite, " ; -- nothing", "empty"),
        ];
        let refusal = |(dialect, sql, cause)| (validate(sql, dialect, true).unwrap_err(), cause);
        let mut wrong = Vec::from(cases.map(refusal));
        wrong.retain(|(fault, cause)| !fault.contains(cause));
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn no_length_or_depth_overflows_the_stack() {
        for tail in ["+1", "::a", " UNION SELECT 1"] {
            let long = format!("SELECT 1{}", tail.repeat(99_000 / tail.len()));
            assert!(validate(&long, Postgres, false).is_ok());
        }
        for opening in [
            "(",
            "(SELECT ",
            "f(",
            "CAST(",
            "CASE WHEN ",
            "NOT ",
            "ARRAY[",
            "1 FROM (",
        ] {
            let deep = format!("SELECT {}", opening.repeat(9_000));
            assert!(validate(&deep, MySql, false).is_err(), "{opening}");
            match validate(&deep, Postgres, true) {
                Err(fault) => assert!(fault.contains("too deeply") || fault.contains("be read")),
                // The parser takes a word at its limit for a name, and then finds bad syntax.
                // PostgreSQL is left to judge that, read-only.
                Ok(valid) => {
                    assert!(!opening.contains(['(', '[']), "{opening}");
                    assert_eq!(valid.effect, Effect::Read, "{opening}");
                    assert!(valid.warnings.contains(UNLISTED), "{opening}");
                }
            }
        }
    }
}
