//! The driver for Oracle.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use oracledb::{
    Config, Connection, Error, ErrorKind, FromDbValue, JsonValue, Metadata, OracleIntervalDS,
    OracleIntervalYM, OracleNumber, OracleTimestamp, Row,
};
use tooldef::{Context, ToolError};

use super::{
    BoxFuture, CONNECT_TIMEOUT, ConnectionError, Dialect, Driver, Effect, Failure, Job, Rows,
    unescape,
};
use crate::rows::Cell;

pub(super) struct Oracle(Config);

impl Oracle {
    pub(super) fn new(address: &str) -> Result<Self, ConnectionError> {
        let configure = || {
            let (account, target) = address.strip_prefix("//")?.rsplit_once('@')?;
            let (user, password) = account.split_once(':')?;
            let config = Config::default().set_connect_string(target).ok()?;
            Some(config.set_credentials(&unescape(user), &unescape(password)))
        };
        let config = configure().ok_or_else(|| {
            ConnectionError::url("it must be oracle://user:password@ and then a connect string")
        })?;
        Ok(Self(
            config.set_transport_connect_timeout(Some(CONNECT_TIMEOUT)),
        ))
    }
}

fn session(config: Config, mut job: Job, ctx: &Context) -> Result<Rows, Failure> {
    // The driver's error is no `std::error::Error`, so its text stands in for it.
    let connection = oracledb::connect(config).map_err(|error| match error.kind() {
        ErrorKind::DbError(_) => Failure::login_refused(error.to_string()),
        _ => Failure::unreachable(error.to_string()),
    })?;
    let (writes, timeout) = (job.writes(), job.timeout);
    let failure = |error: Error| match error.kind() {
        ErrorKind::CallTimeoutExceeded => Failure::timed_out(timeout),
        ErrorKind::DbError(fault) => Failure::rejected(Dialect::Oracle, fault.message()),
        ErrorKind::WrongNumPositionalBinds(..) => Failure::placeholders(),
        ErrorKind::UnsupportedConversion(..) | ErrorKind::UnsupportedDbType(_) => {
            Failure::Rejected(format!("{error}. Convert that column to text."))
        }
        _ => Failure::lost(error.to_string(), writes),
    };
    // The driver's timeout is for each round trip, so the whole is timed here too.
    let start = Instant::now();
    let is_over = || start.elapsed() >= timeout || ctx.is_cancelled();
    if !transact(&connection, &mut job, is_over).map_err(failure)? {
        return Err(Failure::timed_out(timeout));
    }
    if writes && !job.dry_run {
        connection.commit().map_err(|error| {
            ToolError::interrupted("The commit was not confirmed.").with_source(error.to_string())
        })?;
    }
    Ok(job.rows)
}

/// Says whether it finished in time.
fn transact(
    connection: &Connection,
    job: &mut Job,
    is_over: impl Fn() -> bool,
) -> Result<bool, Error> {
    connection.set_call_timeout(Some(job.timeout.max(Duration::from_millis(1))))?;
    if !job.writes() {
        connection.execute("SET TRANSACTION READ ONLY", &[])?;
    }
    let mut statement = connection.statement(&job.sql)?.build()?;
    if job.dry_run {
        // Oracle runs DDL as it parses it.
        if job.effect < Effect::SchemaChange {
            statement.ensure_fully_parsed()?;
        }
    } else if statement.is_query() {
        let cursor = statement.query(&[])?;
        let columns = cursor.columns().to_vec();
        job.rows.columns = columns.iter().map(|c| c.name().to_owned()).collect();
        for row in cursor {
            let row = row?;
            let cells = (columns.iter().enumerate()).map(|(at, column)| cell(&row, at, column));
            if !job.rows.push(cells.collect::<Result<Vec<_>, _>>()?) {
                break;
            }
            if is_over() {
                return Ok(false);
            }
        }
    } else {
        job.rows.affected = Some(statement.execute(&[])?.rows_affected());
    }
    Ok(true)
}

fn cell(row: &Row, at: usize, column: &Metadata) -> Result<Cell, Error> {
    fn read<'a, T: FromDbValue<'a>>(
        (row, at): (&'a Row, usize),
        make: impl FnOnce(T) -> Cell,
    ) -> Result<Cell, Error> {
        Ok(row.get::<Option<T>>(at)?.map_or(Cell::Null, make))
    }
    let (kind, value) = (column.db_type(), (row, at));
    if kind == oracledb::DB_TYPE_NUMBER {
        return read(value, |number: OracleNumber| match column.scale() {
            1.. => Cell::text(&number.to_string()),
            // Also the type of `count(*)`. What is not whole stays text.
            _ => Cell::parse_integer(&number.to_string()),
        });
    }
    if kind == oracledb::DB_TYPE_BINARY_FLOAT {
        return read(value, Cell::single);
    }
    // The driver converts nothing else, so only the value's own type can be read.
    read(value, Cell::text)
        .or_else(|_| read(value, Cell::blob))
        .or_else(|_| read(value, Cell::Bool))
        .or_else(|_| read(value, Cell::float))
        .or_else(|_| read(value, |time: OracleTimestamp| Cell::Text(time.to_string())))
        .or_else(|_| read(value, |span: OracleIntervalDS| Cell::Text(span.to_string())))
        .or_else(|_| read(value, |span: OracleIntervalYM| Cell::Text(span.to_string())))
        .or_else(|_| read(value, |value| Cell::parse_json(&json(&value))))
        .or_else(|_| read(value, Cell::Text))
}

/// As text, which keeps every digit of a number.
fn json(value: &JsonValue) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let written = |cell: Cell| serde_json::to_string(&cell).unwrap_or_default();
    match value {
        JsonValue::Null => "null".into(),
        JsonValue::Boolean(value) => value.to_string(),
        JsonValue::Number(number) => number.to_string(),
        JsonValue::BinaryDouble(number) => written(Cell::float(*number)),
        JsonValue::BinaryFloat(number) => written(Cell::single(*number)),
        JsonValue::Raw(bytes) | JsonValue::JsonId(bytes) => written(Cell::blob(bytes)),
        JsonValue::String(text) => quoted(text),
        JsonValue::Timestamp(time) => quoted(&time.to_string()),
        JsonValue::IntervalDS(span) => quoted(&span.to_string()),
        JsonValue::IntervalYM(span) => quoted(&span.to_string()),
        JsonValue::Vector(vector) => quoted(&format!("{vector:?}")),
        JsonValue::JsonArray(items) => {
            format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(","))
        }
        JsonValue::JsonObject(members) => {
            let sorted: BTreeMap<_, _> = members.iter().collect();
            let member = |(key, value): (&String, _)| format!("{}:{}", quoted(key), json(value));
            let members: Vec<_> = sorted.into_iter().map(member).collect();
            format!("{{{}}}", members.join(","))
        }
    }
}

impl Driver for Oracle {
    fn run<'a>(&'a self, job: Job, ctx: &'a Context) -> BoxFuture<'a, Result<Rows, Failure>> {
        let config = self.0.clone();
        Box::pin(async { ctx.blocking(|ctx| session(config, job, ctx)).await? })
    }

    fn schemas_query(&self) -> &'static str {
        "SELECT username, CASE username WHEN SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') THEN 1 ELSE 0 END
        FROM all_users WHERE oracle_maintained = 'N' OR username = USER ORDER BY 1"
    }

    // Defaults are left out: the catalog holds them as LONG, which SQL cannot convert.
    fn columns_query(&self) -> &'static str {
        "WITH keyed AS (
            SELECT k.table_name, kc.column_name, k.constraint_type, k.r_owner, k.r_constraint_name, kc.position
            FROM all_constraints k
            JOIN all_cons_columns kc ON kc.owner = k.owner AND kc.constraint_name = k.constraint_name
            WHERE k.owner = {schema})
        SELECT c.table_name, CASE t.table_type WHEN 'VIEW' THEN 1 ELSE 0 END, t.comments,
            c.column_name, c.data_type, d.comments, CASE c.nullable WHEN 'N' THEN 1 ELSE 0 END,
            NVL2(p.column_name, 1, 0), NULL, r.owner, r.table_name, r.column_name
        FROM all_tab_columns c
        JOIN all_tab_comments t ON t.owner = c.owner AND t.table_name = c.table_name
        LEFT JOIN all_col_comments d
            ON d.owner = c.owner AND d.table_name = c.table_name AND d.column_name = c.column_name
        LEFT JOIN keyed p
            ON p.constraint_type = 'P' AND p.table_name = c.table_name AND p.column_name = c.column_name
        LEFT JOIN keyed f
            ON f.constraint_type = 'R' AND f.table_name = c.table_name AND f.column_name = c.column_name
        LEFT JOIN all_cons_columns r
            ON r.owner = f.r_owner AND r.constraint_name = f.r_constraint_name AND r.position = f.position
        WHERE c.owner = {schema} AND c.table_name NOT LIKE 'BIN$%'
        ORDER BY c.table_name, c.column_id"
    }

    fn indexes_query(&self) -> &'static str {
        "SELECT i.table_name, i.index_name, CASE i.uniqueness WHEN 'UNIQUE' THEN 1 ELSE 0 END, NULL, c.column_name
        FROM all_indexes i
        JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
        WHERE i.table_owner = {schema} AND NOT EXISTS (SELECT 1 FROM all_constraints k
            WHERE k.owner = i.table_owner AND k.index_name = i.index_name AND k.constraint_type = 'P')
        ORDER BY i.table_name, i.index_name, c.column_position"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_its_digits_in_a_fixed_order() {
        let number = |text: &str| JsonValue::Number(text.parse().unwrap());
        let list = vec![number("-0.05"), JsonValue::String("\"".into())];
        let members = [
            ("b".to_owned(), JsonValue::JsonArray(list)),
            ("a".to_owned(), number("12345678901234567890.123456789")),
        ];
        assert_eq!(
            json(&JsonValue::JsonObject(members.into())),
            r#"{"a":12345678901234567890.123456789,"b":[-0.05,"\""]}"#
        );
    }
}
