//! The real model, downloaded at the first run, and folders that hold no usable one.

use std::error::Error;

use serde_json::{Value, json};
use tooldef::{DynamicTool, Embedder, ToolManager};
use tooldef_toolbox::LocalEmbedder;

#[tokio::test]
async fn the_real_model_agrees_with_onnx_runtime_and_finds_by_meaning() {
    let embedder = LocalEmbedder::from_hub().await.unwrap();
    // An unoptimised build on a busy machine must not count as a hang.
    tokio::time::pause();

    // The start of the mean token state that ONNX Runtime gives for Xenova/all-MiniLM-L6-v2.
    let expected = [0.016562, 0.454194, 0.853273, 0.106236, 0.532417, -0.201482];
    let vectors = embedder
        .embed(&["Will it rain in Oslo tomorrow?", ""])
        .await
        .unwrap();
    assert!(vectors.iter().map(Vec::len).eq([384, 384]));
    for (found, expected) in vectors[0].iter().zip(expected) {
        assert!((found - expected).abs() < 1e-3, "{found} is not {expected}");
    }

    let tool = |name, about| DynamicTool::text(name, about, |text, _| async move { Ok(text) });
    let tools = ToolManager::builder()
        .tool(tool("book_flight", "Reserve a seat."))
        .tool(tool("get_weather", "Forecast."))
        .embedder(embedder)
        .build()
        .unwrap();
    assert_eq!(tools.search("rain", 1).await[0].name(), "get_weather");
}

/// The files of a model with no layers, two dimensions and one word.
fn tiny_model() -> [(&'static str, Vec<u8>); 3] {
    let tokenizer = json!({
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "up": 1}, "unk_token": "?"},
    });
    let tensors: [(&str, &[usize], &[f32]); 5] = [
        ("word_embeddings.weight", &[2, 2], &[1.0, 0.0, 0.0, 1.0]),
        ("position_embeddings.weight", &[4, 2], &[0.0; 8]),
        ("token_type_embeddings.weight", &[1, 2], &[0.0; 2]),
        ("LayerNorm.weight", &[2], &[1.0; 2]),
        ("LayerNorm.bias", &[2], &[0.0; 2]),
    ];
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, shape, values) in tensors {
        let start = data.len();
        data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        header[format!("bert.embeddings.{name}")] =
            json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
    }
    let header = header.to_string();
    let weights = [
        &(header.len() as u64).to_le_bytes(),
        header.as_bytes(),
        &data,
    ]
    .concat();
    [
        ("config.json", config("hidden_size", json!(2))),
        ("tokenizer.json", tokenizer.to_string().into()),
        ("model.safetensors", weights),
    ]
}

/// The tiny model's configuration, with one member replaced.
fn config(key: &str, value: Value) -> Vec<u8> {
    let mut config = json!({
        "model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12,
        "vocab_size": 2, "type_vocab_size": 1, "max_position_embeddings": 4,
        "hidden_size": 2, "intermediate_size": 2, "num_hidden_layers": 0, "num_attention_heads": 1,
    });
    config[key] = value;
    config.to_string().into()
}

fn tiny_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (file, content) in tiny_model() {
        std::fs::write(folder.path().join(file), content).unwrap();
    }
    folder
}

#[tokio::test]
async fn a_model_from_a_folder_reads_the_start_of_a_long_text() {
    let embedder = LocalEmbedder::from_folder(tiny_folder().path())
        .await
        .unwrap();
    let vectors = embedder
        .embed(&["up", "up up up down down down"])
        .await
        .unwrap();
    assert_eq!(vectors, [[-1.0, 1.0], [-0.5, 0.5]]);
}

#[tokio::test]
async fn a_faulty_folder_is_refused_with_the_file_and_the_cause() {
    let cut_weights = tiny_model()[2].1[..100].to_vec();
    for (file, content, blamed, cause) in [
        ("config.json", None, "config.json", "os error 2"),
        (
            "config.json",
            Some(config("model_type", json!("roberta"))),
            "config.json",
            "roberta",
        ),
        (
            "config.json",
            Some(config("num_attention_heads", json!(0))),
            "config.json",
            "must divide",
        ),
        (
            "config.json",
            Some(config("vocab_size", json!(3))),
            "model.safetensors",
            "shape",
        ),
        (
            "tokenizer.json",
            Some("<html>".into()),
            "tokenizer.json",
            "line 1",
        ),
        (
            "model.safetensors",
            Some(cut_weights),
            "model.safetensors",
            "header",
        ),
    ] {
        let folder = tiny_folder();
        let path = folder.path().join(file);
        content
            .map_or_else(
                || std::fs::remove_file(&path),
                |content| std::fs::write(&path, content),
            )
            .unwrap();
        let error = LocalEmbedder::from_folder(folder.path()).await.unwrap_err();
        let source = error.source().unwrap().to_string();
        assert!(
            error.to_string().ends_with(blamed) && source.contains(cause),
            "{error}: {source}"
        );
    }
}
