//! Search with an embedder.

use std::sync::{Arc, Mutex};

use tooldef::{EmbedError, Embedder, ToolManager, View};

use super::{found, office, tool};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Error,
    Panic,
    Hang,
    TooFew,
    NotFinite,
    Ragged,
}

/// An axis for each of a few topics.
#[derive(Clone, Default)]
struct Topics {
    fault: Arc<Mutex<Option<Fault>>>,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Embedder for Topics {
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.seen
            .lock()
            .unwrap()
            .extend(texts.iter().map(|text| text.to_string()));
        let vector = |text: &&str| {
            let topics = [["rain", "Forecast"], ["jet", "plane"], ["erase", "Remove"]];
            let axes = topics.map(|words| f32::from(words.iter().any(|word| text.contains(word))));
            [&axes[..], &[0.1]].concat()
        };
        let mut vectors: Vec<_> = texts.iter().map(vector).collect();
        let fault = *self.fault.lock().unwrap();
        match fault {
            None => {}
            Some(Fault::Error) => return Err("out of service".into()),
            Some(Fault::Panic) => panic!("a broken embedder"),
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::TooFew) => vectors.truncate(1),
            Some(Fault::NotFinite) => vectors[0][0] = f32::NAN,
            Some(Fault::Ragged) => vectors
                .iter_mut()
                .skip(1)
                .for_each(|vector| vector.push(1.0)),
        }
        Ok(vectors)
    }
}

fn tools() -> (ToolManager, Topics) {
    let topics = Topics::default();
    (office().embedder(topics.clone()).build().unwrap(), topics)
}

#[tokio::test]
async fn meaning_and_words_both_count() {
    let (tools, _) = tools();
    assert_eq!(found(&tools, "will it rain?").await[0], "get_weather");
    assert_eq!(
        found(&tools, "erase a file").await[..2],
        ["files.delete", "files.read"]
    );
    assert_eq!(found(&tools, "attached").await[0], "send-email");
}

#[tokio::test]
async fn a_view_holds_and_its_only_tool_is_found() {
    let only = tools().0.view(View::new().allow(["bookFlight"])).unwrap();
    assert_eq!(found(&only, "jet away from the rain").await, ["bookFlight"]);
}

#[tokio::test]
async fn each_tool_is_embedded_once_and_a_blank_query_never() {
    let (tools, topics) = tools();
    let taken = || std::mem::take(&mut *topics.seen.lock().unwrap());
    found(&tools, "").await;
    assert!(taken().is_empty());
    found(&tools, "rain").await;
    taken();

    tools.add(tool("hire_jet", "Charter one.")).unwrap();
    tools.remove("bookFlight");
    assert_eq!(found(&tools, "plane").await[0], "hire_jet");
    let texts = taken();
    assert_eq!(texts[0], "plane");
    assert!(
        texts.len() > 1 && texts[1..].iter().all(|text| text.starts_with("hire jet")),
        "{texts:?}"
    );
    found(&tools, "rain").await;
    assert_eq!(taken(), ["rain"]);
}

#[tokio::test(start_paused = true)]
async fn a_failing_embedder_leaves_search_by_words_until_it_mends() {
    let by_words = found(&office().build().unwrap(), "a file about rain").await;
    for fault in [
        Fault::Error,
        Fault::Panic,
        Fault::Hang,
        Fault::TooFew,
        Fault::NotFinite,
        Fault::Ragged,
    ] {
        let (tools, topics) = tools();
        *topics.fault.lock().unwrap() = Some(fault);
        assert_eq!(
            found(&tools, "a file about rain").await,
            by_words,
            "{fault:?}"
        );
        *topics.fault.lock().unwrap() = None;
        assert_eq!(
            found(&tools, "rain").await.first().map(String::as_str),
            Some("get_weather"),
            "{fault:?}"
        );
    }
}
