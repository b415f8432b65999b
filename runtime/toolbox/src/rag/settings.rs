//! The tool by name.

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Library, LibraryBuilder, Rag};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    path: PathBuf,
    encoding: Option<String>,
    about: Option<String>,
    top_k: Option<NonZeroUsize>,
    chunk_size: Option<NonZeroUsize>,
    embeddings: Option<bool>,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<Rag> {
    let mut library = Library::builder().folder(settings.path);
    if let Some(label) = settings.encoding {
        library = library.encoding(label);
    }
    if let Some(size) = settings.chunk_size {
        library = library.chunk_size(size.get());
    }
    if settings.embeddings.unwrap_or(cfg!(feature = "embeddings")) {
        library = with_local_embedder(library)?;
    }
    let mut rag = Rag::new(library.build()?);
    rag.about = settings.about;
    rag.top_k = settings.top_k.map_or(rag.top_k, NonZeroUsize::get);
    Ok(rag)
}

#[cfg(not(feature = "embeddings"))]
fn with_local_embedder(_: LibraryBuilder) -> io::Result<LibraryBuilder> {
    Err(io::Error::other(
        "`embeddings` needs the `embeddings` feature of tooldef-toolbox",
    ))
}

#[cfg(feature = "embeddings")]
fn with_local_embedder(library: LibraryBuilder) -> io::Result<LibraryBuilder> {
    use tokio::sync::OnceCell;
    use tooldef::{EmbedError, Embedder};

    use crate::LocalEmbedder;

    /// Loaded at the first search, since loading by name cannot wait for a download.
    struct Lazy(OnceCell<LocalEmbedder>);

    impl Embedder for Lazy {
        async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
            let embedder = self.0.get_or_try_init(LocalEmbedder::from_hub).await?;
            embedder.embed(texts).await
        }
    }

    Ok(library.embedder(Lazy(OnceCell::new())))
}
