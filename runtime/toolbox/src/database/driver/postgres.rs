//! The driver for PostgreSQL.

use std::error::Error as _;
use std::io;
use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::future::{Either, select};
use tokio_postgres::config::Host;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, Error, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use tooldef::Context;

use super::{
    BoxFuture, ConnectionError, Dialect, Driver, Failure, Job, OnAbandon, Rows, Stream, connecting,
    take_parameter, tcp, tls,
};
use crate::rows::Cell;

#[derive(Clone)]
pub(super) struct Postgres {
    config: Config,
    host: Host,
    tls: MakeRustlsConnect,
}

type Tls = <MakeRustlsConnect as MakeTlsConnect<Box<dyn Stream>>>::TlsConnect;

impl Postgres {
    pub(super) fn new(address: &str) -> Result<Self, ConnectionError> {
        let mut url = format!("postgres:{address}");
        let mut roots = take_parameter(&mut url, "sslrootcert");
        let mode = match take_parameter(&mut url, "sslmode").as_deref() {
            Some("verify-ca" | "verify-full") => {
                roots.get_or_insert_with(|| "system".into());
                "require".to_owned()
            }
            Some(mode) => mode.to_owned(),
            None if roots.is_some() => "require".to_owned(),
            None => "prefer".to_owned(),
        };
        let separator = if url.contains('?') { '&' } else { '?' };
        let config: Config = format!("{url}{separator}sslmode={mode}")
            .parse()
            .map_err(|error: Error| ConnectionError::url(error.source().unwrap_or(&error)))?;
        let [host] = config.get_hosts() else {
            return Err(ConnectionError::url("it must name one host"));
        };
        Ok(Self {
            host: host.clone(),
            config,
            tls: MakeRustlsConnect::new(tls::configure(roots.as_deref())?),
        })
    }

    /// The driver could dial too, but would then read a row of any size.
    async fn dial(&self) -> io::Result<(Box<dyn Stream>, Tls)> {
        let port = self.config.get_ports().first().copied().unwrap_or(5432);
        let (stream, name) = match (&self.host, self.config.get_hostaddrs()) {
            (Host::Tcp(name), [address]) => (tcp((*address, port)).await?, name.as_str()),
            (Host::Tcp(name), _) => (tcp((name.as_str(), port)).await?, name.as_str()),
            #[cfg(unix)]
            (Host::Unix(folder), _) => {
                let socket = folder.join(format!(".s.PGSQL.{port}"));
                let stream = tokio::net::UnixStream::connect(socket).await?;
                (super::bounded(stream), "localhost")
            }
        };
        let tls = MakeTlsConnect::<Box<dyn Stream>>::make_tls_connect(&mut self.tls.clone(), name);
        Ok((stream, tls.map_err(io::Error::other)?))
    }

    async fn session(&self, job: Job) -> Result<Rows, Failure> {
        let (client, connection) = connecting(async {
            let (stream, tls) = self.dial().await.map_err(Failure::unreachable)?;
            // Boxed, or the compiler cannot show that it is `Send`.
            let connected: BoxFuture<'_, _> = Box::pin(self.config.connect_raw(stream, tls));
            connected.await.map_err(|error| match error.code() {
                Some(&SqlState::TOO_MANY_CONNECTIONS | &SqlState::CANNOT_CONNECT_NOW) => {
                    Failure::unreachable(error)
                }
                _ => Failure::login_refused(error),
            })
        })
        .await?;
        let (server, token) = (self.clone(), client.cancel_token());
        let running = OnAbandon::new(async move {
            let (stream, tls) = server.dial().await.ok()?;
            let sent: BoxFuture<'_, _> = Box::pin(token.cancel_query_raw(stream, tls));
            sent.await.ok()
        });
        let writes = job.writes();
        match select(pin!(transact(client, job)), connection).await {
            Either::Left((outcome, connection)) => {
                if !outcome.as_ref().is_ok_and(|rows| rows.is_cut() && !writes) {
                    running.disarm();
                    // With its client gone, the connection takes its leave.
                    _ = tokio::time::timeout(Duration::from_secs(1), connection).await;
                }
                outcome
            }
            Either::Right((ended, _)) => Err(match ended {
                Err(error) => Failure::lost(error, writes),
                Ok(()) => Failure::lost("the server closed the connection", writes),
            }),
        }
    }
}

async fn transact(client: Client, mut job: Job) -> Result<Rows, Failure> {
    let (writes, timeout) = (job.writes(), job.timeout);
    let failure = |error| explain(error, writes, timeout);
    let access = if writes { "WRITE" } else { "ONLY" };
    let begin = format!(
        "BEGIN READ {access}; SET LOCAL statement_timeout = {}; SET LOCAL DateStyle = ISO; \
         SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3; \
         SET LOCAL standard_conforming_strings = on",
        job.milliseconds()
    );
    client.batch_execute(&begin).await.map_err(failure)?;
    // Preparing gives the types, and has the server itself refuse a second statement.
    let statement = client.prepare(&job.sql).await.map_err(failure)?;
    if !statement.params().is_empty() {
        return Err(Failure::placeholders());
    }
    if job.dry_run {
        return Ok(job.rows);
    }
    let columns = statement.columns();
    job.rows.columns = columns.iter().map(|c| c.name().to_owned()).collect();
    // As text, every type arrives exactly, those of extensions too.
    let mut messages = pin!(client.simple_query_raw(&job.sql).await.map_err(failure)?);
    while let Some(message) = messages.try_next().await.map_err(failure)? {
        match message {
            SimpleQueryMessage::Row(row) => {
                let cells = columns.iter().enumerate().map(|(at, column)| {
                    let text = row.try_get(at).ok().flatten();
                    text.map_or(Cell::Null, |text| cell(text, column.type_()))
                });
                if !job.rows.push(cells) && !writes {
                    break;
                }
            }
            SimpleQueryMessage::CommandComplete(count) if writes => job.rows.affected = Some(count),
            _ => {}
        }
    }
    if writes {
        client.batch_execute("COMMIT").await.map_err(failure)?;
    }
    Ok(job.rows)
}

fn explain(error: Error, writes: bool, timeout: Duration) -> Failure {
    match error.as_db_error() {
        Some(fault) if *fault.code() == SqlState::QUERY_CANCELED => Failure::timed_out(timeout),
        Some(fault) => {
            let parts = [Some(fault.message()), fault.detail(), fault.hint()];
            let parts: Vec<&str> = parts.into_iter().flatten().collect();
            Failure::rejected(Dialect::Postgres, &parts.join(". "))
        }
        None => Failure::lost(error, writes),
    }
}

fn cell(text: &str, kind: &Type) -> Cell {
    match *kind {
        Type::BOOL => Cell::Bool(text == "t"),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => Cell::parse_integer(text),
        Type::FLOAT4 | Type::FLOAT8 => Cell::parse_float(text),
        Type::JSON | Type::JSONB => Cell::parse_json(text),
        Type::BYTEA => match text.strip_prefix("\\x") {
            Some(hex) => Cell::from_hex(hex, hex.len() / 2),
            None => Cell::text(text),
        },
        _ => Cell::text(text),
    }
}

impl Driver for Postgres {
    fn run<'a>(&'a self, job: Job, _: &'a Context) -> BoxFuture<'a, Result<Rows, Failure>> {
        Box::pin(self.session(job))
    }

    fn schemas_query(&self) -> &'static str {
        "SELECT nspname, (nspname = ANY (current_schemas(false)))::int FROM pg_catalog.pg_namespace
        WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND has_schema_privilege(oid, 'USAGE')
        ORDER BY 1"
    }

    fn columns_query(&self) -> &'static str {
        "SELECT t.relname, (t.relkind IN ('v', 'm'))::int, obj_description(t.oid, 'pg_class'), c.attname,
            coalesce(
                (SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder) || ')'
                FROM pg_catalog.pg_enum WHERE enumtypid = c.atttypid),
                format_type(c.atttypid, c.atttypmod)),
            col_description(t.oid, c.attnum), c.attnotnull::int,
            EXISTS (SELECT FROM pg_catalog.pg_constraint
                WHERE conrelid = t.oid AND contype = 'p' AND c.attnum = ANY (conkey))::int,
            CASE WHEN c.attidentity = 'a' THEN 'GENERATED ALWAYS AS IDENTITY'
                WHEN c.attidentity = 'd' THEN 'GENERATED BY DEFAULT AS IDENTITY'
                WHEN c.attgenerated <> '' THEN 'GENERATED ALWAYS AS ' || pg_get_expr(d.adbin, t.oid)
                ELSE pg_get_expr(d.adbin, t.oid) END,
            fs.nspname, ft.relname, fc.attname
        FROM pg_catalog.pg_class t
        JOIN pg_catalog.pg_namespace s ON s.oid = t.relnamespace
        JOIN pg_catalog.pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
        LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = t.oid AND d.adnum = c.attnum
        LEFT JOIN pg_catalog.pg_constraint f
            ON f.conrelid = t.oid AND f.contype = 'f' AND f.conparentid = 0 AND c.attnum = ANY (f.conkey)
        LEFT JOIN pg_catalog.pg_class ft ON ft.oid = f.confrelid
        LEFT JOIN pg_catalog.pg_namespace fs ON fs.oid = ft.relnamespace
        LEFT JOIN pg_catalog.pg_attribute fc
            ON fc.attrelid = ft.oid AND fc.attnum = f.confkey[array_position(f.conkey, c.attnum)]
        WHERE s.nspname = {schema} AND t.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT t.relispartition
            AND has_column_privilege(t.oid, c.attnum, 'SELECT')
        ORDER BY t.relname, c.attnum, f.conname"
    }

    fn indexes_query(&self) -> &'static str {
        "SELECT t.relname, i.relname, x.indisunique::int,
            CASE WHEN x.indpred IS NOT NULL OR x.indexprs IS NOT NULL THEN pg_get_indexdef(i.oid) END,
            coalesce(c.attname::text, pg_get_indexdef(i.oid, k, true))
        FROM pg_catalog.pg_index x
        JOIN pg_catalog.pg_class i ON i.oid = x.indexrelid
        JOIN pg_catalog.pg_class t ON t.oid = x.indrelid
        JOIN pg_catalog.pg_namespace s ON s.oid = t.relnamespace
        CROSS JOIN generate_series(1, x.indnkeyatts) k
        LEFT JOIN pg_catalog.pg_attribute c ON c.attrelid = t.oid AND c.attnum = x.indkey[k - 1]
        WHERE s.nspname = {schema} AND x.indisvalid AND NOT x.indisprimary AND NOT t.relispartition
        ORDER BY t.relname, i.relname, k"
    }
}
