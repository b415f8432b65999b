//! The suite on servers that the tests cannot start. Each needs an account that may create tables.

#[cfg(feature = "sql-server")]
#[tokio::test]
#[ignore = "needs a SQL Server, named by TOOLDEF_TEST_SQL_SERVER"]
async fn sql_server() {
    super::suite::run(super::suite::Engine {
        url: &std::env::var("TOOLDEF_TEST_SQL_SERVER").expect("TOOLDEF_TEST_SQL_SERVER"),
        dialect: "SQL Server",
        values: (
            "SELECT 12345678901234567890.123456789010, CAST(9223372036854775807 AS bigint),
                CAST('2024-02-29' AS date), CAST('2024-02-29 01:02:03.000004' AS datetime2),
                CAST(1 AS bit), NULL, 0x00ff, CAST(1.1 AS money)",
            r#"["12345678901234567890.123456789010",9223372036854775807,"2024-02-29","2024-02-29 01:02:03.000004",true,null,{"hex":"00ff"},"1.1000"]"#,
        ),
        endless: "SELECT max(CHECKSUM(a.name, b.name, c.name, d.name))
            FROM sys.all_objects a, sys.all_objects b, sys.all_objects c, sys.all_objects d",
    })
    .await;
}

#[cfg(feature = "oracle")]
#[tokio::test]
#[ignore = "needs an Oracle database, named by TOOLDEF_TEST_ORACLE"]
async fn oracle() {
    super::suite::run(super::suite::Engine {
        url: &std::env::var("TOOLDEF_TEST_ORACLE").expect("TOOLDEF_TEST_ORACLE"),
        dialect: "Oracle",
        values: (
            "SELECT 12345678901234567890.123456789, 18446744073709551615,
                TIMESTAMP '2024-02-29 01:02:03.000004', NULL, HEXTORAW('00ff') FROM dual",
            r#"["12345678901234567890.123456789",18446744073709551615,"2024-02-29T01:02:03.000004000",null,{"hex":"00ff"}]"#,
        ),
        endless: "SELECT max(a.object_id + b.object_id + c.object_id)
            FROM all_objects a, all_objects b, all_objects c",
    })
    .await;
}
