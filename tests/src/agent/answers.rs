//! An agent's typed answers.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tooldef::agent::{Agent, Run, Stop};
use tooldef::model::ScriptedModel;

use super::last_message;

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct City {
    name: String,
    #[schemars(range(max = 5))]
    stars: u8,
}

async fn ask<T: DeserializeOwned + JsonSchema + Send + 'static>(
    texts: &[&str],
) -> (Run<T>, ScriptedModel) {
    let model = texts
        .iter()
        .fold(ScriptedModel::new(), |model, text| model.say(text));
    (
        Agent::builder(model.clone())
            .build()
            .unwrap()
            .run("Go.")
            .typed()
            .await
            .unwrap(),
        model,
    )
}

#[tokio::test]
async fn a_typed_answer_is_repaired_like_arguments() {
    for text in [
        r#"{"name":"Oslo","stars":4.0}"#,
        "```json\n{'name': 'Oslo', \"stars\": \"4\",}\n```",
    ] {
        let (run, model) = ask::<City>(&[text]).await;
        assert_eq!(
            run.into_answer(),
            Some(City {
                name: "Oslo".into(),
                stars: 4
            })
        );
        assert!(
            model.requests()[0]
                .system()
                .unwrap()
                .contains(r#""maximum":5"#)
        );
    }
}

#[tokio::test]
async fn an_invalid_answer_is_explained_and_given_up_on() {
    let (run, model) = ask::<City>(&[
        r#"{"name":"Oslo","stars":9}"#,
        r#"{"name":"Oslo","stars":5}"#,
    ])
    .await;
    assert_eq!(run.answer().unwrap().stars, 5);
    assert!(last_message(&model.requests()[1]).contains("- stars: "));

    let (run, model) = ask::<City>(&["Oslo.", "", r#"{"name":"Os"#, "unused"]).await;
    assert_eq!(
        (run.stop(), run.answer(), model.remaining()),
        (Stop::InvalidAnswer, None, 1)
    );
}

#[tokio::test]
async fn any_type_can_be_an_answer() {
    #[derive(Debug, Deserialize, JsonSchema, PartialEq)]
    enum Tree {
        Leaf,
        Fork(Vec<Tree>),
    }
    assert_eq!(
        ask::<Vec<u64>>(&[r#"{"answer":[18446744073709551615]}"#])
            .await
            .0
            .into_answer(),
        Some(vec![u64::MAX])
    );
    assert_eq!(
        ask::<Tree>(&[r#"{"answer":{"Fork":["Leaf"]}}"#])
            .await
            .0
            .into_answer(),
        Some(Tree::Fork(vec![Tree::Leaf]))
    );
}
