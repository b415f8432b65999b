//! The arithmetic tools.

use serde_json::json;
use tooldef_toolbox::load;

use crate::user::User;

fn user() -> User {
    User::of(load("Math").unwrap())
}

#[tokio::test]
async fn every_name_of_an_operation_works() {
    let user = user();
    for (names, expression) in [
        ("add,addition,+,plus,sum", "25 + 15 = 40"),
        ("subtract,subtraction,-,minus,difference", "25 - 15 = 10"),
        ("multiply,multiplication,*,times,×,product", "25 * 15 = 375"),
        (
            "divide,division,/,÷,quotient",
            "25 / 15 = 1.6666666666666667",
        ),
        ("sqrt,square_root,square root", "sqrt(25) = 5"),
    ] {
        for name in names.split(',') {
            let answer = user
                .json("math", json!({"a": 25, "operation": name, "b": 15}))
                .await;
            assert_eq!(answer["expression"], expression);
            assert_eq!(answer["operation"].as_str(), names.split(',').next());
        }
    }
}

#[tokio::test]
async fn only_an_exact_result_is_written_as_an_integer() {
    let user = user();
    assert_eq!(
        user.text("math", json!({"a": 2.5, "operation": "multiply", "b": -4}))
            .await,
        r#"{"operation":"multiply","operands":[2.5,-4],"result":-10,"expression":"2.5 * -4 = -10"}"#
    );
    let large = json!({"a": 123456789, "operation": "*", "b": 987654321});
    assert_eq!(
        user.json("math", large).await["expression"],
        "123456789 * 987654321 = 1.2193263111263526e17"
    );
}

#[tokio::test]
async fn what_has_no_answer_is_refused() {
    let user = user();
    for (arguments, cause) in [
        (json!({"a": 1, "operation": "divide", "b": 0}), "by zero"),
        (json!({"a": -1, "operation": "sqrt"}), "negative"),
        (json!({"a": 1, "operation": "add"}), "`b`"),
        (
            json!({"a": 1e308, "operation": "multiply", "b": 10}),
            "beyond",
        ),
        (json!({"a": 1, "operation": "power", "b": 2}), "subtract"),
    ] {
        user.refused("math", arguments, cause).await;
    }
}
