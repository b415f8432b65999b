//! The driver for MySQL and MariaDB.

use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, Error, Opts, OptsBuilder, Value};
use tooldef::Context;

use super::{
    BoxFuture, ConnectionError, Dialect, Driver, Failure, Job, LARGEST_TRANSFER, OnAbandon, Rows,
    connecting, read_certificates, take_parameter,
};
use crate::rows::Cell;

const TOO_MANY_CONNECTIONS: u16 = 1040;
/// MariaDB's code, and MySQL's.
const TIMED_OUT: [u16; 2] = [1969, 3024];
const BINARY_CHARSET: u16 = 63;
/// Under these the server would read quotes otherwise than the validator did.
#[rustfmt::skip]
const FOREIGN_MODES: [&str; 8] =
    ["ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"];

pub(super) struct MySql(Opts);

impl MySql {
    pub(super) fn new(address: &str) -> Result<Self, ConnectionError> {
        let mut url = format!("mysql:{address}");
        let roots = take_parameter(&mut url, "ssl-ca");
        let options = Opts::from_url(&url).map_err(ConnectionError::url)?;
        let mut tls = options.ssl_opts().cloned();
        if let Some(path) = roots {
            let pem = read_certificates(&path)?.into_bytes();
            let verified = tls.unwrap_or_default().with_disable_built_in_roots(true);
            tls = Some(verified.with_root_certs(vec![pem.into()]));
        }
        let options = OptsBuilder::from_opts(options)
            .ssl_opts(tls)
            .prefer_socket(false)
            .max_allowed_packet(Some(LARGEST_TRANSFER));
        Ok(Self(options.into()))
    }

    async fn session(&self, mut job: Job) -> Result<Rows, Failure> {
        let mut connection = connecting(async {
            (Conn::new(self.0.clone()).await).map_err(|error| match &error {
                Error::Io(mysql_async::IoError::Io(cause))
                    if cause.kind() != std::io::ErrorKind::InvalidData =>
                {
                    Failure::unreachable(error)
                }
                Error::Server(fault) if fault.code == TOO_MANY_CONNECTIONS => {
                    Failure::unreachable(error)
                }
                _ => Failure::login_refused(error),
            })
        })
        .await?;
        let (options, kill) = (self.0.clone(), format!("KILL {}", connection.id()));
        let running = OnAbandon::new(async move {
            let mut other = Conn::new(options).await?;
            other.query_drop(kill).await
        });
        match transact(&mut connection, &mut job).await {
            Ok(End::Unread) => Ok(job.rows),
            Ok(end) => {
                running.disarm();
                _ = connection.disconnect().await;
                match end {
                    End::Placeholders => Err(Failure::placeholders()),
                    _ => Ok(job.rows),
                }
            }
            Err(Error::Server(fault)) => {
                running.disarm();
                _ = connection.disconnect().await;
                if TIMED_OUT.contains(&fault.code) {
                    return Err(Failure::timed_out(job.timeout));
                }
                Err(Failure::rejected(Dialect::MySql, &fault.message))
            }
            Err(error) => Err(Failure::lost(error, job.writes())),
        }
    }
}

enum End {
    Done,
    /// The server has more rows to send.
    Unread,
    Placeholders,
}

async fn transact(connection: &mut Conn, job: &mut Job) -> Result<End, Error> {
    begin(connection, job).await?;
    // Preparing has the server itself refuse a second statement.
    if connection.prep(job.sql.as_str()).await?.num_params() > 0 {
        return Ok(End::Placeholders);
    }
    if job.dry_run {
        return Ok(End::Done);
    }
    let writes = job.writes();
    let mut result = connection.query_iter(job.sql.as_str()).await?;
    let columns = result.columns().unwrap_or_default();
    job.rows.columns = columns.iter().map(|c| c.name_str().into_owned()).collect();
    // With RETURNING, the server gives rows in place of their number.
    let mut count = if columns.is_empty() {
        result.affected_rows()
    } else {
        0
    };
    while let Some(row) = result.next().await? {
        count += 1;
        let cells = (columns.iter().enumerate()).map(|(at, column)| cell(row.as_ref(at), column));
        // The server stops by itself after the rows that are wanted, unless the query has a LIMIT
        // or a script wants them all.
        let may_not_stop = job.rows.is_whole() || count > job.rows.wanted() as u64;
        if !job.rows.push(cells) && !writes && may_not_stop {
            return Ok(End::Unread);
        }
    }
    drop(result);
    if connection.get_warnings() > 0 {
        let message = |(_, _, text): (String, u32, String)| text;
        job.rows.warnings = (connection.query_map("SHOW WARNINGS LIMIT 3", message)).await?;
    }
    if writes {
        job.rows.affected = Some(count);
        connection.query_drop("COMMIT").await?;
    }
    Ok(End::Done)
}

async fn begin(connection: &mut Conn, job: &Job) -> Result<(), Error> {
    let (version, modes): (String, String) = connection
        .query_first("SELECT @@version, @@sql_mode")
        .await?
        .unwrap_or_default();
    let modes = modes.split(',').filter(|m| !FOREIGN_MODES.contains(m));
    let modes = Dialect::MySql.literal(&modes.collect::<Vec<_>>().join(","));
    let timeout = if version.contains("MariaDB") {
        format!("max_statement_time = {} / 1000", job.milliseconds())
    } else {
        format!("max_execution_time = {}", job.milliseconds())
    };
    let settings = format!("SET NAMES utf8mb4, SESSION sql_mode = {modes}, SESSION {timeout}");
    connection.query_drop(settings).await?;
    if !job.writes() {
        let limit = format!("SET SESSION sql_select_limit = {}", job.rows.wanted());
        connection.query_drop(limit).await?;
        // For the session, since some statements commit the transaction before they run.
        (connection.query_drop("SET SESSION TRANSACTION READ ONLY")).await?;
    }
    connection.query_drop("START TRANSACTION").await
}

fn cell(value: Option<&Value>, column: &Column) -> Cell {
    use ColumnType as T;
    // The text protocol has only bytes and NULL.
    let Some(Value::Bytes(bytes)) = value else {
        return Cell::Null;
    };
    let text = || String::from_utf8_lossy(bytes);
    match column.column_type() {
        T::MYSQL_TYPE_TINY
        | T::MYSQL_TYPE_SHORT
        | T::MYSQL_TYPE_INT24
        | T::MYSQL_TYPE_LONG
        | T::MYSQL_TYPE_LONGLONG
        | T::MYSQL_TYPE_YEAR => Cell::parse_integer(&text()),
        T::MYSQL_TYPE_FLOAT | T::MYSQL_TYPE_DOUBLE => Cell::parse_float(&text()),
        T::MYSQL_TYPE_JSON => Cell::parse_json(&text()),
        T::MYSQL_TYPE_BIT if bytes.len() <= 8 => {
            Cell::Integer((bytes.iter()).fold(0, |bits, byte| bits << 8 | i128::from(*byte)))
        }
        // These have the binary character set too.
        T::MYSQL_TYPE_DECIMAL
        | T::MYSQL_TYPE_NEWDECIMAL
        | T::MYSQL_TYPE_DATE
        | T::MYSQL_TYPE_TIME
        | T::MYSQL_TYPE_DATETIME
        | T::MYSQL_TYPE_TIMESTAMP => Cell::text(&text()),
        _ if column.character_set() == BINARY_CHARSET => Cell::blob(bytes),
        _ => Cell::text_or_blob(bytes),
    }
}

impl Driver for MySql {
    fn run<'a>(&'a self, job: Job, _: &'a Context) -> BoxFuture<'a, Result<Rows, Failure>> {
        Box::pin(self.session(job))
    }

    fn schemas_query(&self) -> &'static str {
        "SELECT schema_name, schema_name = DATABASE() FROM information_schema.schemata
        WHERE schema_name NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')
        ORDER BY 1"
    }

    // Each table of information_schema is given the schema, or MariaDB would open every database.
    fn columns_query(&self) -> &'static str {
        "SELECT c.table_name, t.table_type = 'VIEW', IF(t.table_type = 'VIEW', NULL, t.table_comment),
            c.column_name, c.column_type, c.column_comment, c.is_nullable = 'NO', c.column_key = 'PRI',
            CASE WHEN c.extra LIKE '%auto_increment%' THEN 'AUTO_INCREMENT'
                WHEN c.generation_expression <> '' THEN CONCAT('GENERATED ALWAYS AS ', c.generation_expression)
                ELSE NULLIF(c.column_default, 'NULL') END,
            f.referenced_table_schema, f.referenced_table_name, f.referenced_column_name
        FROM information_schema.columns c
        JOIN information_schema.tables t ON t.table_schema = {schema}
            AND CAST(t.table_name AS BINARY) = CAST(c.table_name AS BINARY)
        LEFT JOIN information_schema.key_column_usage f ON f.table_schema = {schema}
            AND CAST(f.table_name AS BINARY) = CAST(c.table_name AS BINARY)
            AND f.column_name = c.column_name AND f.referenced_table_name IS NOT NULL
        WHERE c.table_schema = {schema}
        ORDER BY CAST(c.table_name AS BINARY), c.ordinal_position, f.constraint_name"
    }

    fn indexes_query(&self) -> &'static str {
        "SELECT table_name, index_name, non_unique = 0, NULL, COALESCE(column_name, '(expression)')
        FROM information_schema.statistics WHERE table_schema = {schema} AND index_name <> 'PRIMARY'
        ORDER BY CAST(table_name AS BINARY), index_name, seq_in_index"
    }
}
