//! What differs between the SQL of one database and another's.

use sqlparser::dialect as grammars;
use sqlparser::keywords::Keyword;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
    MySql,
    SqlServer,
    Oracle,
}

impl Dialect {
    pub(super) fn of_scheme(scheme: &str) -> Option<Self> {
        Some(match scheme {
            "sqlite" => Self::Sqlite,
            "postgres" | "postgresql" => Self::Postgres,
            "mysql" | "mariadb" => Self::MySql,
            "sqlserver" => Self::SqlServer,
            "oracle" => Self::Oracle,
            _ => return None,
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::MySql => "MySQL",
            Self::SqlServer => "SQL Server",
            Self::Oracle => "Oracle",
        }
    }

    pub(super) fn feature(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Postgres => "postgres",
            Self::MySql => "mysql",
            Self::SqlServer => "sql-server",
            Self::Oracle => "oracle",
        }
    }

    pub(super) fn grammar(self) -> &'static dyn grammars::Dialect {
        match self {
            Self::Sqlite => &grammars::SQLiteDialect {},
            Self::Postgres => &grammars::PostgreSqlDialect {},
            Self::MySql => &grammars::MySqlDialect {},
            Self::SqlServer => &grammars::MsSqlDialect {},
            Self::Oracle => &grammars::OracleDialect {},
        }
    }

    /// Whether the parser reserves, for another database's sake, a word that is only a name here.
    #[rustfmt::skip]
    pub(super) fn is_foreign(self, keyword: Keyword) -> bool {
        use Keyword as K;
        match keyword {
            K::TOP | K::OUTPUT => self != Self::SqlServer,
            K::PIVOT | K::UNPIVOT => !matches!(self, Self::SqlServer | Self::Oracle),
            K::MINUS | K::SAMPLE => self != Self::Oracle,
            K::ANTI | K::ASOF | K::DISTRIBUTE | K::PREWHERE | K::QUALIFY | K::SEMI | K::SETTINGS
            | K::SORT | K::STRUCT => true,
            _ => false,
        }
    }

    pub(super) fn identifier(self, name: &str) -> String {
        match self {
            Self::MySql => format!("`{}`", name.replace('`', "``")),
            Self::SqlServer => format!("[{}]", name.replace(']', "]]")),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    pub(super) fn literal(self, text: &str) -> String {
        let text = text.replace('\'', "''");
        match self {
            Self::MySql => format!("'{}'", text.replace('\\', "\\\\")),
            Self::SqlServer => format!("N'{text}'"),
            _ => format!("'{text}'"),
        }
    }

    /// Whether a lower-case name reaches the server's files, its settings or other sessions, or
    /// runs SQL from a string. A read-only transaction stops none of that.
    #[rustfmt::skip]
    pub(super) fn reaches_outside(self, name: &str) -> bool {
        let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match self {
            // Its authorizer decides.
            Self::Sqlite => false,
            Self::Postgres => {
                matches!(
                    name,
                    "set_config" | "lo_import" | "lo_export" | "ts_stat" | "ts_rewrite" | "pg_authid"
                        | "pg_shadow" | "pg_user_mapping" | "pg_user_mappings" | "pg_subscription"
                        | "pg_stat_file" | "pg_cancel_backend" | "pg_terminate_backend"
                        | "pg_reload_conf" | "pg_rotate_logfile" | "pg_promote" | "pg_switch_wal"
                        | "pg_start_backup" | "pg_stop_backup" | "pg_hba_file_rules"
                ) || begins(&[
                    "dblink", "query_to_xml", "pg_read_", "pg_ls_", "pg_file_", "pg_backup_",
                    "pg_create_", "pg_copy_", "pg_drop_", "pg_logical_", "pg_stat_reset",
                    "pg_wal_replay_", "pg_replication_origin_", "pg_replication_slot_",
                ])
            }
            Self::MySql => matches!(
                name,
                "load_file" | "outfile" | "dumpfile" | "sys_exec" | "sys_eval"
                    | "authentication_string" | "global_priv"
            ),
            Self::SqlServer => {
                matches!(name, "openrowset" | "openquery" | "opendatasource" | "sql_logins")
                    || begins(&["fn_trace_", "fn_xe_file_", "fn_get_audit_", "dm_os_file_"])
            }
            Self::Oracle => {
                matches!(name, "bfilename" | "httpuritype" | "dburitype")
                    || begins(&["dbms_", "utl_"])
                        && !matches!(name, "dbms_lob" | "dbms_random" | "utl_match" | "utl_raw")
            }
        }
    }

    /// Whether a lower-case word that is not quoted would begin a second statement. SQL Server needs
    /// no semicolon before one, and the parser takes the `DELETE` of `SELECT 1 DELETE FROM t` for an alias.
    #[rustfmt::skip]
    pub(super) fn begins_statement(self, word: &str, writes: bool) -> bool {
        self == Self::SqlServer && match word {
            "backup" | "begin" | "checkpoint" | "commit" | "dbcc" | "deny" | "exec" | "execute"
            | "grant" | "kill" | "reconfigure" | "restore" | "revert" | "revoke" | "rollback"
            | "save" | "setuser" | "shutdown" | "waitfor" => true,
            "alter" | "create" | "delete" | "drop" | "insert" | "set" | "truncate" | "update" => !writes,
            _ => false,
        }
    }
}
