//! Retrieval from a library of documents.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use tooldef::{EmbedError, Embedder, ToolManager, ToolResult, Toolset};
use tooldef_toolbox::load_with;
use tooldef_toolbox::rag::{
    Library, LibraryBuilder, Passage, Rag, Reranker, RetrieveError, Retriever,
};

const HANDBOOK: &str = "# Handbook\n\n## Leave\n\nEveryone has 25 days of leave.\n\n\
    ## Café\n\nThe café serves crème brûlée\non Fridays.\n";

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

async fn ask(rag: impl Toolset, arguments: serde_json::Value) -> ToolResult {
    let tools = ToolManager::builder().toolset(rag).build().unwrap();
    tools.call("rag", &arguments.to_string()).await
}

async fn sources(library: &Library, query: &str) -> Vec<String> {
    let passages = library.retrieve(query, 4).await.unwrap();
    passages.iter().map(|p| p.source().to_owned()).collect()
}

fn vehicles() -> LibraryBuilder {
    Library::builder()
        .text("a", "The boat is red, red, red.")
        .text("b", "The automobile is blue.")
        .text("c", "The automobile is red.")
}

#[tokio::test]
async fn every_encoding_gives_the_same_passage_with_its_source() {
    let windows = HANDBOOK.replace('\n', "\r\n");
    let marked = format!("\u{FEFF}{windows}");
    let files: [Vec<u8>; 6] = [
        HANDBOOK.into(),
        HANDBOOK.replace('\n', "\r").into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.chars().map(|c| c as u8).collect(),
    ];
    for bytes in files {
        let folder = folder(&[("staff/book.MD", &bytes)]);
        let library = Library::builder().folder(folder.path()).build().unwrap();
        assert_eq!(
            (ask(
                Rag::new(library),
                json!({"query": "When is crème brûlée served?"})
            )
            .await)
                .text(),
            "[1] staff/book.MD, lines 7-10, Handbook > Café\n## Café\n\nThe café serves crème brûlée\non Fridays."
        );
    }
}

#[test]
fn what_cannot_be_read_is_listed_and_the_rest_is_kept() {
    let outside = folder(&[("private.txt", b"private")]);
    let folder = folder(&[
        ("b.txt", b"two"),
        ("a/a.md", b"one"),
        ("binary.txt", b"\x89PNG\0\x01\x02"),
        ("picture.png", b"text"),
        (".git/hidden.md", b"hidden"),
    ]);
    let mut expected = vec![("binary.txt", "it is not text")];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(outside.path(), folder.path().join("link")).unwrap();
        expected.push(("link", "it is a link, which could lead out of the folder"));
    }
    let library = Library::builder().folder(folder.path()).build().unwrap();
    let texts: Vec<&str> = library.passages().iter().map(Passage::text).collect();
    assert_eq!(texts, ["one", "two"]);
    assert_eq!(library.skipped().len(), expected.len());
    for ((path, cause), (name, start)) in library.skipped().zip(expected) {
        assert!(path.ends_with(name) && cause.starts_with(start), "{cause}");
    }
}

#[test]
fn unmarked_utf_16_is_read_once_it_is_named() {
    let wide: Vec<u8> = "Zoë".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = folder(&[("a.txt", &wide), ("b.txt", "Øl".as_bytes())]);
    let library = || Library::builder().folder(folder.path());
    let named = library().encoding("UTF-16LE").build().unwrap();
    let texts: Vec<&str> = named.passages().iter().map(Passage::text).collect();
    assert_eq!(texts, ["Zoë", "Øl"]);
    assert_eq!(library().build().unwrap().skipped().len(), 1);
    let error = library().encoding("klingon").build().unwrap_err();
    assert!(error.to_string().contains("not an encoding"), "{error}");
}

#[test]
fn a_folder_with_nothing_to_search_is_refused() {
    let refusal = |path: &std::path::Path| {
        Library::builder()
            .folder(path)
            .build()
            .unwrap_err()
            .to_string()
    };
    let empty = folder(&[("a.pdf", b"%PDF"), ("b.md", b" \n")]);
    assert!(refusal(empty.path()).contains("no .md, .txt or .rst file"));
    assert!(refusal(&empty.path().join("absent")).contains("absent"));
    assert!(
        refusal(folder(&[("a.md", b"\0")]).path()).contains("a.md` is left out: it is not text")
    );
}

#[tokio::test]
async fn it_loads_by_name_and_returns_four_passages_unless_asked() {
    let folder = folder(&[(
        "tea.txt",
        "Tea is grown on many hills.\n\n".repeat(99).as_bytes(),
    )]);
    let settings =
        json!({"path": folder.path(), "chunk_size": 50, "about": "tea", "embeddings": false});
    let rag = load_with("RAG", settings).unwrap();
    assert!(
        tooldef::Tool::spec(&rag[0])
            .description()
            .ends_with("At most 20 passages; by default 4. The documents: tea")
    );
    for (top_k, expected) in [(json!(null), 4), (json!(1), 1), (json!(5000), 20)] {
        let result = ask(rag.clone(), json!({"query": "hill", "top_k": top_k})).await;
        assert_eq!(result.text().matches("tea.txt").count(), expected);
    }
    let none = ask(rag.clone(), json!({"query": "coffee"})).await;
    assert!(!none.is_error() && none.text().starts_with("No passage"));
    assert!(
        ask(rag, json!({"query": " "}))
            .await
            .text()
            .contains("empty")
    );
}

#[tokio::test]
async fn a_retriever_of_ones_own_is_held_to_the_limits() {
    struct Wordy;
    impl Retriever for Wordy {
        async fn retrieve(&self, query: &str, _: usize) -> Result<Vec<Passage>, RetrieveError> {
            if query == "fail" {
                return Err("the index is down".into());
            }
            Ok(vec![
                Passage::new("a\nb.pdf", "é".repeat(99_999))
                    .with_page(7);
                9
            ])
        }
    }
    let result = ask(Rag::new(Wordy).top_k(2), json!({"query": "x"})).await;
    assert!(result.text().starts_with("[1] a b.pdf, page 7\né"));
    assert_eq!(result.text().matches("é… (cut)").count(), 2);
    let result = ask(Rag::new(Wordy), json!({"query": "fail"})).await;
    assert!(result.is_error() && result.text().contains("the index is down"));
}

/// Knows that a car is an automobile.
#[derive(Default)]
struct Synonyms {
    requests: Arc<AtomicUsize>,
    failures: usize,
    delay: Duration,
}

impl Embedder for Synonyms {
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let request = self.requests.fetch_add(1, Ordering::Relaxed);
        if request < self.failures {
            return Err("it is busy".into());
        }
        if request == 0 {
            tokio::time::sleep(self.delay).await;
        }
        let vector = |text: &&str| {
            let is_car = text.contains("car") || text.contains("automobile");
            vec![f32::from(is_car), f32::from(!is_car)]
        };
        Ok(texts.iter().map(vector).collect())
    }
}

#[tokio::test]
async fn words_and_meaning_are_fused() {
    assert_eq!(
        sources(&vehicles().build().unwrap(), "red car").await,
        ["a", "c"]
    );
    let embedder = Synonyms::default();
    let requests = embedder.requests.clone();
    let library = vehicles().embedder(embedder).build().unwrap();
    assert_eq!(sources(&library, "red car").await, ["c", "a", "b"]);
    assert_eq!(sources(&library, "car").await, ["b", "c"]);
    assert_eq!(
        requests.load(Ordering::Relaxed),
        3,
        "passages are embedded once"
    );
}

#[tokio::test(start_paused = true)]
async fn a_search_goes_by_words_while_the_embedder_fails_or_is_slow() {
    let failing = Synonyms {
        failures: 2,
        ..Synonyms::default()
    };
    let library = vehicles().embedder(failing).build().unwrap();
    assert_eq!(library.embed().await.unwrap_err().to_string(), "it is busy");
    let slow = Synonyms {
        delay: Duration::from_secs(30),
        ..Synonyms::default()
    };
    for library in [library, vehicles().embedder(slow).build().unwrap()] {
        assert_eq!(sources(&library, "red car").await, ["a", "c"]);
        assert_eq!(sources(&library, "red car").await, ["c", "a", "b"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stalled_embedder_is_named_and_soon_not_waited_for() {
    let stalled = Synonyms {
        delay: Duration::from_secs(500),
        ..Synonyms::default()
    };
    let user = crate::user::User::of(Rag::new(vehicles().embedder(stalled).build().unwrap()));
    let mut waits = Vec::new();
    for query in ["red", "red", "red", "car"] {
        let start = tokio::time::Instant::now();
        let text = user
            .text("rag", json!({"query": query, "num_results": 1}))
            .await;
        assert!(text.contains("this search went by words alone"), "{text}");
        waits.push(start.elapsed().as_secs());
    }
    assert_eq!(waits, [20, 15, 0, 0]);
}

#[tokio::test]
async fn a_reranker_sees_more_than_is_wanted_and_has_the_last_word() {
    struct Reverse;
    impl Reranker for Reverse {
        async fn rerank(
            &self,
            query: &str,
            all: Vec<Passage>,
        ) -> Result<Vec<Passage>, RetrieveError> {
            if query.contains("fail") {
                return Err("it is busy".into());
            }
            Ok(all.into_iter().rev().collect())
        }
    }
    let library = vehicles().reranker(Reverse).build().unwrap();
    assert_eq!(library.retrieve("red", 1).await.unwrap()[0].source(), "c");
    assert_eq!(sources(&library, "red fail").await, ["a", "c"]);
}

#[cfg(feature = "embeddings")]
#[tokio::test]
async fn by_name_the_real_model_finds_a_passage_that_shares_no_word() {
    let folder = folder(&[
        ("a.txt", b"Invoices are paid monthly."),
        ("b.txt", b"Dogs may come to work."),
    ]);
    let rag = load_with("rag", json!({"path": folder.path()})).unwrap();
    // Searches go by words until the model has loaded.
    for _ in 0..30 {
        let result = ask(rag.clone(), json!({"query": "pet policy"})).await;
        if !result.text().starts_with("No passage") {
            return assert!(result.text().starts_with("[1] b.txt"), "{result:?}");
        }
    }
    panic!("the model did not load");
}
