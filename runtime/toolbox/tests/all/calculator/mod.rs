//! The calculator's expressions, results and refusals.

mod cpython;

use serde_json::json;
use tooldef_toolbox::load;

use crate::user::User;

fn user() -> User {
    User::of(load("calculator").unwrap())
}

#[tokio::test]
async fn expressions_have_pythons_values() {
    let user = user();
    for (expression, value) in [
        ("2 + 3 * 4", "14"),
        ("-2 ** 2", "-4"),
        ("2 ** -1", "0.5"),
        ("2 ** 3 ** 2", "512"),
        ("-7 // 2", "-4"),
        ("7 % -3", "-2"),
        ("-7.5 % 2", "0.5"),
        ("6 / 3", "2.0"),
        ("0.1 + 0.2", "0.30000000000000004"),
        ("2 ** 100", "1267650600228229401496703205376"),
        ("10 ** 400 / 10 ** 399", "10.0"),
        ("1 / 2 ** 1074", "5e-324"),
        ("(-1) ** (10 ** 30 + 1)", "-1"),
        ("0 ** 0", "1"),
        ("round(2.5) + round(3.5)", "6"),
        ("round(2.675, 2)", "2.67"),
        ("round(1250, -2)", "1200"),
        ("round(1250.5, -2)", "1300.0"),
        ("round(5, -10 ** 30)", "0"),
        ("round(0.1, 10 ** 30)", "0.1"),
        ("max(2.0 ** 53, 2 ** 53 + 1)", "9007199254740993"),
        ("log(8, 2)", "3.0"),
        ("floor(-pi) + ceil(e)", "-1"),
        ("1_000 + 0xff + 1e3 + .5", "2255.5"),
        ("1e16 + 0", "1e+16"),
        ("1e-5", "1e-05"),
        (" 6 × 7 ÷ 2 − 1\r\n", "20.0"),
    ] {
        let text = user
            .text("calculator", json!({ "expression": expression }))
            .await;
        assert_eq!(text, value, "{expression}");
    }
}

#[tokio::test]
async fn a_refusal_names_its_cause() {
    let user = user();
    for (expression, cause) in [
        ("9**9**9", "too large"),
        ("2**65536", "too large"),
        ("2**60000 * 2**60000", "too large"),
        ("1e308 * 10", "beyond"),
        ("exp(1000)", "beyond"),
        ("1 % 0", "by zero"),
        ("0 ** -1", "negative power"),
        ("(-8) ** (1/3)", "not a real number"),
        ("sqrt(-1)", "negative"),
        ("log(0)", "positive"),
        ("log(2, 1)", "base"),
        ("max(1)", "two or more arguments, not 1"),
        ("round(1, 1.0)", "integer"),
        ("x + 1", "`x` is unknown"),
        ("math.sqrt(4)", "`math.sqrt` is unknown"),
        ("__import__('os')", "`__import__` is unknown"),
        ("sqrt", "Expected `(`"),
        (
            "2 ^ 3",
            "character 3, but found `^`. Write a power with `**`",
        ),
        ("1,500 + 1", "without commas"),
        ("2pi", "`2pi` is not a number"),
        ("010", "not a number"),
        ("1__0", "not a number"),
        ("1e", "not a number"),
        ("1 2", "Expected an operator"),
        ("(1", "ended"),
        ("", "ended"),
        (&"(".repeat(5000), "100 levels"),
        (&"-".repeat(5000), "100 levels"),
        (&"1**".repeat(3000), "100 levels"),
        (&"1+".repeat(6000), "expression"),
    ] {
        user.refused("calculator", json!({ "expression": expression }), cause)
            .await;
    }
}

#[tokio::test]
async fn a_long_sum_is_not_a_deep_one() {
    let expression = ["1"; 5000].join("+");
    assert_eq!(
        user()
            .text("calculator", json!({ "expression": expression }))
            .await,
        "5000"
    );
}
