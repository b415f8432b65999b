//! A named connection: its statements, checked and timed.

use std::time::Duration;

use tokio::sync::Mutex;
use tooldef::{Context, ToolError};

use super::Connection;
use super::driver::{CONNECT_TIMEOUT, Failure, Job};
use super::schema::Cache;
use super::validate::{Effect, Valid, validate};
use crate::rows::Rows;

/// How long a database gets to report its own timeout, which says that nothing was changed.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Source {
    pub(super) name: String,
    pub(super) connection: Connection,
    pub(super) timeout: Duration,
    pub(super) cache: Mutex<Cache>,
}

impl Source {
    /// The longest that one statement can take, from connecting on.
    pub(super) fn patience(timeout: Duration) -> Duration {
        timeout.saturating_add(CONNECT_TIMEOUT + GRACE)
    }

    pub(super) async fn validate(
        &self,
        sql: &str,
        writable: bool,
        ctx: &Context,
    ) -> Result<Valid, Failure> {
        let (sql, dialect) = (sql.to_owned(), self.connection.dialect);
        let valid = ctx.blocking(move |_| validate(&sql, dialect, writable));
        valid.await?.map_err(Failure::Rejected)
    }

    /// Has the database compile the statement, which finds unknown names and wrong types.
    pub(super) async fn compile(&self, valid: &Valid, ctx: &Context) -> Result<(), Failure> {
        let job = Job {
            dry_run: true,
            ..self.job(&valid.sql, valid.effect, Rows::new(0, 0))
        };
        self.run(job, ctx).await.map(drop)
    }

    pub(super) async fn execute(
        &self,
        valid: &Valid,
        rows: Rows,
        ctx: &Context,
    ) -> Result<Rows, Failure> {
        let job = self.job(&valid.sql, valid.effect, rows);
        let outcome = self.run(job, ctx).await;
        if valid.effect == Effect::SchemaChange {
            self.cache.lock().await.clear();
        }
        Ok(outcome?.complete()?)
    }

    /// Runs one of the driver's own queries about the schema.
    pub(super) async fn look_up(&self, sql: &str, ctx: &Context) -> Result<Rows, ToolError> {
        let job = Job {
            is_look_up: true,
            ..self.job(sql, Effect::Read, Rows::new(1_000_000, 32 << 20))
        };
        let rows = self.run(job, ctx).await.map_err(Failure::into_error)?;
        if rows.is_cut() {
            return Err(ToolError::new(
                "The schema is too large to read whole. Query the database's own catalog.",
            ));
        }
        Ok(rows)
    }

    fn job(&self, sql: &str, effect: Effect, rows: Rows) -> Job {
        Job {
            sql: sql.to_owned(),
            effect,
            dry_run: false,
            is_look_up: false,
            timeout: self.timeout,
            rows,
        }
    }

    async fn run(&self, job: Job, ctx: &Context) -> Result<Rows, Failure> {
        const SILENT: &str = "The database did not answer in time.";
        let silent = if job.effect > Effect::Read && !job.dry_run {
            ToolError::interrupted(SILENT)
        } else {
            ToolError::new(SILENT)
        };
        let running = self.connection.driver.run(job, ctx);
        let timed = tokio::time::timeout(Self::patience(self.timeout), running);
        timed.await.map_err(|_| silent)?
    }
}
