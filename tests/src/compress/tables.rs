//! What a model reads.

use serde_json::{Value, json};
use tooldef::compress::{columnar, expand};

fn assert_table(records: Value, table: Value) {
    assert_eq!(columnar(&records), table);
    assert_eq!(expand(&table).unwrap(), records);
}

#[test]
fn null_absent_and_rare_members_stay_apart() {
    let mut records: Vec<Value> = (0..6)
        .map(|i| json!({"number": i, "title": "ab".repeat(i), "closed": i % 2 == 0}))
        .collect();
    records[1]["title"] = Value::Null;
    records[2].as_object_mut().unwrap().remove("title");
    records[3]["pinned"] = true.into();
    records.push(Value::Null);
    let table = columnar(&records.clone().into());
    let cell = |row: usize, name: &str| {
        let columns = table["$columns"].as_array().unwrap();
        &table["$rows"][row][columns.iter().position(|column| column == name).unwrap()]
    };
    assert_eq!(
        (cell(1, "title"), cell(2, "title")),
        (&Value::Null, &json!("$absent"))
    );
    assert_eq!(table["$rows"][3][3], json!({"pinned": true}));
    assert_eq!(table["$rows"][6], Value::Null);
    assert_eq!(expand(&table).unwrap(), json!(records));
}

#[test]
fn nested_records_and_lists_share_one_header() {
    let issue = |id: u32, login: &str, labels: &[&str]| {
        let labels: Vec<_> = labels
            .iter()
            .map(|name| json!({"color": name.len(), "name": name}))
            .collect();
        json!({
            "author": {"kind": "User account", "login": login},
            "id": id,
            "labels": labels,
            "page": format!("https://example.com/shop/issues/{login}-{id}"),
        })
    };
    assert_table(
        json!([
            issue(1, "ada", &["bug", "ui"]),
            issue(2, "bob", &[]),
            issue(3, "cy", &["docs", "bug"])
        ]),
        json!({
            "$columns": [
                {"author": {"$columns": ["login"], "$every_row": {"kind": "User account"}}},
                "id",
                {"labels": [{"$columns": ["color", "name"]}]},
                "page",
            ],
            "$prefixes": {"page": "https://example.com/shop/issues/"},
            "$rows": [
                [["ada"], 1, [[3, "bug"], [2, "ui"]], "ada-1"],
                [["bob"], 2, [], "bob-2"],
                [["cy"], 3, [[4, "docs"], [3, "bug"]], "cy-3"],
            ],
        }),
    );
}

#[test]
fn records_under_their_ids_keep_them() {
    let city = |people: u32| json!({"area_km2": people / 2, "people": people});
    assert_table(
        json!({"a": city(2), "b": city(4), "c": city(6), "d": city(8)}),
        json!({"$columns": ["area_km2", "people"], "$rows": {"a": [1, 2], "b": [2, 4], "c": [3, 6], "d": [4, 8]}}),
    );
}

#[test]
fn what_would_not_shrink_is_left_alone() {
    for value in [
        json!([{"a": 1}, {"a": 2}]),
        json!([1, "two", [3], {}]),
        json!({"columns": ["a"], "rows": [[1]]}),
        json!({"$rows": "$absent"}),
    ] {
        assert_table(value.clone(), value);
    }
}

#[test]
fn a_look_alike_is_escaped() {
    assert_table(
        json!({"$columns": ["a"], "$rows": [[1]]}),
        json!({"$columns": ["a"], "$$rows": [[1]]}),
    );
}

#[test]
fn a_malformed_table_is_refused_with_the_cause() {
    for (table, cause) in [
        (
            json!({"$columns": ["a", "b"], "$rows": [[1]]}),
            "a row has 1 cells for 2 columns",
        ),
        (
            json!({"$columns": ["a", "a"], "$rows": [[1, 2]]}),
            r#"a row has "a" twice"#,
        ),
        (
            json!({"$columns": 1, "$rows": []}),
            "$columns must be a list",
        ),
        (
            json!({"$columns": [], "$rows": [], "more": 1}),
            r#"unknown member "more""#,
        ),
        (
            json!({"$columns": [], "$derived": {"u": "${id}"}, "$rows": [[]]}),
            r#"a row has no "id" to derive "u" from"#,
        ),
    ] {
        assert_eq!(
            expand(&table).unwrap_err().to_string(),
            format!("malformed table: {cause}")
        );
    }
}
