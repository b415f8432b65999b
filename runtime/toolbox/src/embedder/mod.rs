//! Sentence embeddings on the CPU, through candle.

mod bert;
mod hub;

use std::error::Error;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use tokenizers::{Tokenizer, TruncationParams};
use tooldef::{EmbedError, Embedder};

use bert::{Bert, Config};
use hub::Hub;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";

/// The length that all-MiniLM-L6-v2 is meant to be run at.
const MAX_TOKENS: usize = 256;

/// An [`Embedder`] that runs all-MiniLM-L6-v2 in this process. Clones share the model.
///
/// It is far too slow without optimisation: build with `--release`, or set `opt-level = 3` under
/// `[profile.dev.package."*"]`.
///
/// ```no_run
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// use tooldef::ToolManager;
/// use tooldef_toolbox::LocalEmbedder;
///
/// let embedder = LocalEmbedder::from_hub().await?;
/// let tools = ToolManager::builder().discover().embedder(embedder).build()?;
/// let hits = tools.search("do I need an umbrella?", 5).await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct LocalEmbedder(Arc<Model>);

impl LocalEmbedder {
    /// Loads `sentence-transformers/all-MiniLM-L6-v2`, downloading its 91 MB the first time.
    ///
    /// The revision is fixed, and a copy of it in Hugging Face's own cache (`HF_HUB_CACHE`, `HF_HOME`)
    /// is used as it is; offline, so is that cache's `main`. Otherwise it
    /// comes from the Hub, or the mirror that `HF_ENDPOINT` names, and is kept in `tooldef/models`
    /// under `XDG_CACHE_HOME` or `~/.cache`. Later calls need no network. `HF_HUB_OFFLINE` and
    /// `HF_HUB_DOWNLOAD_TIMEOUT` are obeyed.
    ///
    /// # Errors
    ///
    /// If a file cannot be downloaded, written or loaded.
    pub async fn from_hub() -> Result<Self, EmbedderError> {
        let hub = Hub::new(|name| std::env::var_os(name));
        Self::from_folder(hub.fetch(&[CONFIG, TOKENIZER, WEIGHTS]).await?).await
    }

    /// Loads `config.json`, `tokenizer.json` and `model.safetensors` from a folder.
    ///
    /// Any BERT model that was trained with mean pooling will do.
    ///
    /// # Errors
    ///
    /// If a file is missing or is not what it should be.
    pub async fn from_folder(folder: impl AsRef<Path>) -> Result<Self, EmbedderError> {
        let folder = folder.as_ref().to_owned();
        let loading = tokio::task::spawn_blocking(move || Model::load(&folder));
        let model = loading
            .await
            .map_err(|cause| EmbedderError::new("cannot load the model", cause))?;
        Ok(Self(Arc::new(model?)))
    }
}

impl Embedder for LocalEmbedder {
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        // One at a time: padding a batch costs a CPU more than it saves, and a dropped request stops.
        let mut vectors = Vec::with_capacity(texts.len());
        for text in texts {
            let (model, text) = (self.0.clone(), text.to_string());
            vectors.push(tokio::task::spawn_blocking(move || model.embed(&text)).await??);
        }
        Ok(vectors)
    }
}

impl fmt::Debug for LocalEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEmbedder").finish_non_exhaustive()
    }
}

struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
}

impl Model {
    fn load(folder: &Path) -> Result<Self, EmbedderError> {
        let config = read(folder, CONFIG, |bytes| {
            let config: Config = serde_json::from_slice(&bytes)?;
            config.check()?;
            Ok(config)
        })?;
        let tokenizer = read(folder, TOKENIZER, |bytes| {
            let mut tokenizer = Tokenizer::from_bytes(bytes)?;
            tokenizer
                .with_padding(None)
                .with_truncation(Some(TruncationParams {
                    max_length: MAX_TOKENS.min(config.max_position_embeddings),
                    ..TruncationParams::default()
                }))?;
            Ok(tokenizer)
        })?;
        let bert = read(folder, WEIGHTS, |bytes| {
            let weights = VarBuilder::from_buffered_safetensors(bytes, DType::F32, &Device::Cpu)?;
            Ok(Bert::load(&config, weights)?)
        })?;
        Ok(Self { tokenizer, bert })
    }

    fn embed(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        let encoding = self.tokenizer.encode(text, true)?;
        Ok(self.bert.encode(encoding.get_ids())?)
    }
}

fn read<T>(
    folder: &Path,
    file: &str,
    decode: impl FnOnce(Vec<u8>) -> Result<T, EmbedError>,
) -> Result<T, EmbedderError> {
    let path = folder.join(file);
    let decoded = std::fs::read(&path).map_err(Into::into).and_then(decode);
    decoded.map_err(|cause| EmbedderError::new(format!("cannot load {}", path.display()), cause))
}

/// The model of a [`LocalEmbedder`] could not be downloaded or read. Its source says why.
#[derive(Debug)]
pub struct EmbedderError {
    problem: String,
    cause: EmbedError,
}

impl EmbedderError {
    fn new(problem: impl Into<String>, cause: impl Into<EmbedError>) -> Self {
        Self {
            problem: problem.into(),
            cause: cause.into(),
        }
    }
}

impl fmt::Display for EmbedderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)
    }
}

impl Error for EmbedderError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.cause)
    }
}
