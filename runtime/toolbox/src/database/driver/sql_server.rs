//! The driver for SQL Server.

use futures_util::TryStreamExt;
use tiberius::error::Error;
use tiberius::time::chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use tiberius::{ColumnData, ColumnType, Config, FromSql, QueryItem};
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};
use tooldef::Context;

use super::{
    BoxFuture, ConnectionError, Dialect, Driver, Failure, Job, Rows, Stream, connecting, tcp,
};
use crate::rows::Cell;

type Client = tiberius::Client<Compat<Box<dyn Stream>>>;

/// The driver reads `money` as a float, which holds four decimals only up to here.
const LARGEST_EXACT_MONEY: f64 = (1_u64 << 38) as f64;

pub(super) struct SqlServer(Config);

impl SqlServer {
    pub(super) fn new(address: &str) -> Result<Self, ConnectionError> {
        let mut config = Config::from_jdbc_string(&format!("jdbc:sqlserver:{address}"))
            .map_err(|_| ConnectionError::url("it must be sqlserver://host:port;key=value;…"))?;
        config.command_timeout(None);
        Ok(Self(config))
    }

    async fn connect(&self) -> Result<Client, Failure> {
        let mut config = self.0.clone();
        loop {
            let stream = tcp(config.get_addr()).await.map_err(Failure::unreachable)?;
            match Client::connect(config.clone(), stream.compat_write()).await {
                // Azure's gateway names the server that holds the database.
                Err(Error::Routing { host, port }) => {
                    config.host(host);
                    config.port(port);
                }
                other => return other.map_err(Failure::login_refused),
            }
        }
    }

    /// The server has neither read-only transactions nor a statement timeout. It stops the
    /// statement and rolls back when the connection closes, so only a write commits.
    async fn session(&self, mut job: Job) -> Result<Rows, Failure> {
        let mut client = connecting(self.connect()).await?;
        let (writes, timeout) = (job.writes(), job.timeout);
        let failure = |error| match error {
            Error::Server(fault) => Failure::rejected(Dialect::SqlServer, fault.message()),
            Error::Conversion(fault) => Failure::rejected(Dialect::SqlServer, &fault),
            other => Failure::lost(other, writes),
        };
        tokio::time::timeout(timeout, transact(&mut client, &mut job))
            .await
            .map_err(|_| Failure::timed_out(timeout))?
            .map_err(failure)?;
        if writes && !job.dry_run {
            client.commit_transaction().await.map_err(failure)?;
        }
        Ok(job.rows)
    }
}

async fn transact(client: &mut Client, job: &mut Job) -> Result<(), Error> {
    // MERGE must end with a semicolon.
    let sql = format!("{}\n;", job.sql);
    if job.dry_run {
        let describe = "EXEC sp_describe_first_result_set @P1";
        return client.execute(describe, &[&sql]).await.map(drop);
    }
    client.begin_transaction().await?;
    let mut items = client.simple_query(sql).await?;
    while let Some(item) = items.try_next().await? {
        match item {
            QueryItem::Metadata(result) => {
                let names = result.columns().iter().map(|c| c.name().to_owned());
                job.rows.columns = names.collect();
            }
            QueryItem::Row(row) => {
                let cells = row.cells().map(|(c, data)| cell(data, c.column_type()));
                if !job.rows.push(cells.collect::<Result<Vec<_>, _>>()?) && !job.writes() {
                    break;
                }
            }
        }
    }
    drop(items);
    if job.writes() {
        let count = client.simple_query("SELECT ROWCOUNT_BIG()").await?;
        let count = (count.into_row().await?).and_then(|row| row.try_get::<i64, _>(0).ok()?);
        job.rows.affected = Some(count.unwrap_or(0).unsigned_abs());
    }
    Ok(())
}

fn cell(data: &ColumnData<'static>, kind: ColumnType) -> Result<Cell, Error> {
    use ColumnData as D;
    fn text(value: Option<impl ToString>) -> Option<Cell> {
        value.map(|value| Cell::text(&value.to_string()))
    }
    let cell = match data {
        D::U8(n) => n.map(|n| Cell::Integer(n.into())),
        D::I16(n) => n.map(|n| Cell::Integer(n.into())),
        D::I32(n) => n.map(|n| Cell::Integer(n.into())),
        D::I64(n) => n.map(|n| Cell::Integer(n.into())),
        D::F32(n) => n.map(Cell::single),
        D::F64(Some(n)) if matches!(kind, ColumnType::Money | ColumnType::Money4) => {
            if n.abs() > LARGEST_EXACT_MONEY {
                let advice = "money this large would lose digits; CAST it to decimal(19, 4)";
                return Err(Error::Conversion(advice.into()));
            }
            Some(Cell::Text(format!("{n:.4}")))
        }
        D::F64(n) => n.map(Cell::float),
        D::Bit(bit) => bit.map(Cell::Bool),
        D::String(string) => string.as_deref().map(Cell::text),
        D::Guid(id) => text(*id),
        D::Binary(bytes) => bytes.as_deref().map(Cell::blob),
        D::Numeric(Some(n)) if n.scale() == 0 => text(Some(n.value())),
        D::Numeric(n) => text(*n),
        D::Xml(xml) => text(xml.as_deref()),
        D::Date(_) => text(NaiveDate::from_sql(data)?),
        D::Time(_) => text(NaiveTime::from_sql(data)?),
        D::DateTime(_) | D::SmallDateTime(_) | D::DateTime2(_) => {
            text(NaiveDateTime::from_sql(data)?)
        }
        D::DateTimeOffset(_) => text(DateTime::<FixedOffset>::from_sql(data)?),
    };
    Ok(cell.unwrap_or(Cell::Null))
}

impl Driver for SqlServer {
    fn run<'a>(&'a self, job: Job, _: &'a Context) -> BoxFuture<'a, Result<Rows, Failure>> {
        Box::pin(self.session(job))
    }

    fn schemas_query(&self) -> &'static str {
        "SELECT name, IIF(name = SCHEMA_NAME(), 1, 0) FROM sys.schemas
        WHERE schema_id < 16384 AND name NOT IN ('sys', 'guest', 'INFORMATION_SCHEMA') ORDER BY 1"
    }

    fn columns_query(&self) -> &'static str {
        "SELECT t.name, IIF(t.type = 'V', 1, 0), CAST(td.value AS nvarchar(4000)),
            c.name, TYPE_NAME(c.user_type_id), CAST(cd.value AS nvarchar(4000)), IIF(c.is_nullable = 0, 1, 0),
            IIF(EXISTS (SELECT 1 FROM sys.indexes i
                JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
                WHERE i.object_id = t.object_id AND i.is_primary_key = 1 AND k.column_id = c.column_id), 1, 0),
            IIF(c.is_identity = 1, 'IDENTITY', OBJECT_DEFINITION(c.default_object_id)),
            OBJECT_SCHEMA_NAME(f.referenced_object_id), OBJECT_NAME(f.referenced_object_id),
            COL_NAME(f.referenced_object_id, f.referenced_column_id)
        FROM sys.objects t
        JOIN sys.columns c ON c.object_id = t.object_id
        LEFT JOIN sys.foreign_key_columns f
            ON f.parent_object_id = t.object_id AND f.parent_column_id = c.column_id
        LEFT JOIN sys.extended_properties td
            ON td.class = 1 AND td.major_id = t.object_id AND td.minor_id = 0 AND td.name = 'MS_Description'
        LEFT JOIN sys.extended_properties cd ON cd.class = 1 AND cd.major_id = t.object_id
            AND cd.minor_id = c.column_id AND cd.name = 'MS_Description'
        WHERE t.schema_id = SCHEMA_ID({schema}) AND t.type IN ('U', 'V') AND t.is_ms_shipped = 0
        ORDER BY t.name, c.column_id"
    }

    fn indexes_query(&self) -> &'static str {
        "SELECT t.name, i.name, IIF(i.is_unique = 1, 1, 0), 'WHERE ' + i.filter_definition,
            COL_NAME(k.object_id, k.column_id)
        FROM sys.objects t
        JOIN sys.indexes i ON i.object_id = t.object_id AND i.is_primary_key = 0
        JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
        WHERE t.schema_id = SCHEMA_ID({schema})
        ORDER BY t.name, i.name, k.key_ordinal"
    }
}

#[cfg(test)]
mod tests {
    use tiberius::numeric::Numeric;
    use tiberius::time::{Date, DateTime2, DateTimeOffset, Time};

    use super::*;

    #[test]
    fn values_keep_their_digits() {
        let decimal =
            |value, scale| ColumnData::Numeric(Some(Numeric::new_with_scale(value, scale)));
        let noon = DateTime2::new(Date::new(730_119), Time::new(432_000_000_001, 7));
        let zoned = ColumnData::DateTimeOffset(Some(DateTimeOffset::new(noon, 60)));
        for (data, kind, expected) in [
            (decimal(-50, 3), ColumnType::Decimaln, r#""-0.050""#),
            (decimal(7, 0), ColumnType::Decimaln, r#""7""#),
            (ColumnData::F32(Some(0.1)), ColumnType::Float4, "0.1"),
            (ColumnData::F64(Some(1.1)), ColumnType::Money, r#""1.1000""#),
            (ColumnData::Date(None), ColumnType::Daten, "null"),
            (
                zoned,
                ColumnType::DatetimeOffsetn,
                r#""2000-01-01 13:00:00.000000100 +01:00""#,
            ),
        ] {
            let json = serde_json::to_string(&cell(&data, kind).unwrap());
            assert_eq!(json.unwrap(), expected);
        }
        assert!(cell(&ColumnData::F64(Some(9e14)), ColumnType::Money).is_err());
    }
}
