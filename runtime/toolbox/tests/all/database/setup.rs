//! Setting the database tools up, and what is refused then.

use serde_json::json;
use tooldef_toolbox::database::{Connection, ConnectionErrorKind};
use tooldef_toolbox::load_with;

use super::assert_has;

#[test]
fn a_url_is_taken_or_names_its_feature_and_never_shows_its_password() {
    for (url, feature, is_on) in [
        (
            "postgres://u:secret@localhost/d",
            "`postgres`",
            cfg!(feature = "postgres"),
        ),
        (
            "MySQL://u:secret@localhost/d",
            "`mysql`",
            cfg!(feature = "mysql"),
        ),
        (
            "sqlserver://localhost:1433;user=u;password=secret",
            "`sql-server`",
            cfg!(feature = "sql-server"),
        ),
        (
            "oracle://u:secret@localhost:1521/d",
            "`oracle`",
            cfg!(feature = "oracle"),
        ),
    ] {
        let connection = Connection::new(url);
        assert!(!format!("{connection:?}").contains("secret"));
        assert_eq!(connection.is_ok(), is_on, "{connection:?}");
        if let Err(error) = connection {
            assert_eq!(error.kind(), ConnectionErrorKind::FeatureOff);
            assert_has(error, feature);
        }
    }
}

#[test]
fn a_bad_url_is_refused_without_being_repeated() {
    for url in [
        "",
        "secret",
        "u:secret@localhost",
        "postgres://u:secret@localhost:port/d",
        "postgres://u:secret@localhost/d?sslmode=maybe",
        "postgres://u:secret@localhost/d?sslrootcert=absent.pem",
        "mysql://u:secret@localhost/d?colour=red",
        "sqlserver:password=secret",
        "oracle://secret",
        "sqlite:absent.db",
    ] {
        let error = Connection::new(url).unwrap_err().to_string();
        assert!(!error.contains("secret"), "{error}");
    }
}

#[test]
fn bad_settings_name_the_connection_and_the_cause() {
    for (connections, cause) in [
        (json!({}), "`connections` is empty"),
        (json!({"a": {}}), "connection `a`: give either"),
        (json!({"a": {"uri": ""}}), "unknown field `uri`"),
        (
            json!({"a": {"url_env": "TOOLDEF_UNSET"}}),
            "`TOOLDEF_UNSET` is not set",
        ),
        (json!({"a": "redis://localhost"}), "must begin with sqlite:"),
    ] {
        let loaded = load_with("database", json!({ "connections": connections }));
        assert_has(loaded.unwrap_err(), cause);
    }
}

/// Each driver against a socket of the test's own, which hangs up at once.
#[cfg(all(
    feature = "postgres",
    feature = "mysql",
    feature = "sql-server",
    feature = "oracle"
))]
#[tokio::test]
async fn a_failed_connection_tells_the_model_nothing_of_the_account() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    for url in [
        format!("postgres://clerk:secret@{host}/d"),
        format!("mysql://clerk:secret@{host}/d"),
        format!("sqlserver://{host};user=clerk;password=secret"),
        format!("oracle://clerk:secret@{host}/d"),
    ] {
        let tools = super::Tools::new(super::database(&url, false));
        let text = tools.refusal("SELECT 1 FROM t").await;
        assert_has(&text, "The database ");
        assert!(
            !["clerk", "secret", "127."]
                .iter()
                .any(|part| text.contains(part)),
            "{text}"
        );
    }
}
