//! The BERT encoder, for one text at a time.
//!
//! `candle-transformers` has one too, but builds over a hundred other models with it.

use candle_core::{Device, Module, Result, Tensor, bail};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear, ops};
use serde::Deserialize;

/// What matters of `config.json`.
#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    position_embedding_type: Option<String>,
    vocab_size: usize,
    type_vocab_size: usize,
    pub(super) max_position_embeddings: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
}

impl Config {
    /// Refuses a model whose weights would load, but give wrong vectors.
    pub(super) fn check(&self) -> Result<()> {
        let positions = self.position_embedding_type.as_deref();
        for (key, found, wanted) in [
            ("model_type", &*self.model_type, "bert"),
            ("hidden_act", &*self.hidden_act, "gelu"),
            (
                "position_embedding_type",
                positions.unwrap_or("absolute"),
                "absolute",
            ),
        ] {
            if found != wanted {
                bail!("`{key}` must be {wanted:?}, not {found:?}");
            }
        }
        if self.hidden_size.checked_rem(self.num_attention_heads) != Some(0) {
            bail!("`num_attention_heads` must divide `hidden_size`");
        }
        if self.max_position_embeddings < 3 {
            bail!("`max_position_embeddings` leaves no room for text");
        }
        Ok(())
    }
}

pub(super) struct Bert {
    words: Embedding,
    positions: Embedding,
    /// That of the first segment, since a text is never a pair.
    segment: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    pub(super) fn load(config: &Config, mut weights: VarBuilder<'_>) -> Result<Self> {
        // A model that was saved with a task's head has its encoder under this name.
        if weights.contains_tensor("bert.embeddings.word_embeddings.weight") {
            weights = weights.pp("bert");
        }
        let (width, input) = (config.hidden_size, weights.pp("embeddings"));
        let table = |rows, name| embedding(rows, width, input.pp(name));
        let layer = |index| Layer::load(config, &weights.pp("encoder.layer").pp(index));
        Ok(Self {
            words: table(config.vocab_size, "word_embeddings")?,
            positions: table(config.max_position_embeddings, "position_embeddings")?,
            segment: table(config.type_vocab_size, "token_type_embeddings")?
                .embeddings()
                .get(0)?,
            norm: layer_norm(width, config.layer_norm_eps, input.pp("LayerNorm"))?,
            layers: (0..config.num_hidden_layers)
                .map(layer)
                .collect::<Result<_>>()?,
        })
    }

    /// The mean of the tokens' last states.
    pub(super) fn encode(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let words = self.words.forward(&Tensor::new(tokens, &Device::Cpu)?)?;
        let positions = self.positions.embeddings().narrow(0, 0, tokens.len())?;
        let mut states = self
            .norm
            .forward(&(words + positions)?.broadcast_add(&self.segment)?)?;
        for layer in &self.layers {
            states = layer.forward(&states)?;
        }
        states.mean(0)?.to_vec1()
    }
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Residual,
    widen: Linear,
    narrow: Residual,
}

impl Layer {
    fn load(config: &Config, weights: &VarBuilder<'_>) -> Result<Self> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let attention = |name| linear(width, width, weights.pp("attention.self").pp(name));
        let residual = |from, name| -> Result<Residual> {
            let weights = weights.pp(name);
            Ok(Residual {
                dense: linear(from, width, weights.pp("dense"))?,
                norm: layer_norm(width, config.layer_norm_eps, weights.pp("LayerNorm"))?,
            })
        };
        Ok(Self {
            heads: config.num_attention_heads,
            query: attention("query")?,
            key: attention("key")?,
            value: attention("value")?,
            attended: residual(width, "attention.output")?,
            widen: linear(width, wide, weights.pp("intermediate.dense"))?,
            narrow: residual(wide, "output")?,
        })
    }

    /// `states` has a row for each token.
    fn forward(&self, states: &Tensor) -> Result<Tensor> {
        let (tokens, width) = states.dims2()?;
        let head_width = width / self.heads;
        let by_head = |projection: &Linear| {
            let split = projection
                .forward(states)?
                .reshape((tokens, self.heads, head_width))?;
            split.transpose(0, 1)?.contiguous()
        };
        let affinity = by_head(&self.query)?.matmul(&by_head(&self.key)?.t()?)?;
        let attention = ops::softmax_last_dim(&(affinity / (head_width as f64).sqrt())?)?;
        let mixed = attention.matmul(&by_head(&self.value)?)?;
        let mixed = mixed.transpose(0, 1)?.reshape((tokens, width))?;

        let states = self.attended.forward(&mixed, states)?;
        self.narrow
            .forward(&self.widen.forward(&states)?.gelu_erf()?, &states)
    }
}

/// Projects a step's output, adds the step's input, and normalises.
struct Residual {
    dense: Linear,
    norm: LayerNorm,
}

impl Residual {
    fn forward(&self, output: &Tensor, input: &Tensor) -> Result<Tensor> {
        self.norm.forward(&(self.dense.forward(output)? + input)?)
    }
}
