//! Runs a sentence-transformers model of the BERT family.

use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config, DTYPE};
use tokenizers::{Encoding, Tokenizer, TruncationParams};

use super::recipe::{Pooling, Recipe, Role};
use super::{Vector, mean};
use crate::router::lexicon::LEXICON;
use crate::router::terms::is_unspaced;

pub(super) const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];
const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";

/// The length that such models are trained on.
const MAX_TOKENS: usize = 128;
/// What a stop word or a mark of punctuation weighs in the mean, beside a word that says something.
const FILLER: f32 = 0.3;

pub(super) struct Encoder {
    bert: BertModel,
    tokenizer: Tokenizer,
    unknown: Option<u32>,
    pub config: Config,
    pub recipe: Recipe,
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let read =
            |file| fs::read(folder.join(file)).with_context(|| format!("cannot read {file}"));
        let (recipe, written) = (Recipe::read(folder)?, read(CONFIG)?);
        refuse_heads(&written)?;
        let config: Config = serde_json::from_slice(&written)
            .with_context(|| format!("{CONFIG} is not that of a BERT model"))?;
        let kind = config.model_type.as_deref().unwrap_or("bert");
        ensure!(kind == "bert", "its `model_type` is `{kind}`, and only `bert` is supported");

        let mut tokenizer =
            Tokenizer::from_bytes(read(TOKENIZER)?).map_err(Error::msg).context(TOKENIZER)?;
        let max_length = MAX_TOKENS.min(config.max_position_embeddings);
        let max_length = recipe.max_tokens.map_or(max_length, |it| it.min(max_length));
        // A text starts and ends with a token of the model's own.
        ensure!(max_length > 2, "it reads only {max_length} tokens of a text");
        let truncation = TruncationParams { max_length, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::msg)?;
        let unknown = ["[UNK]", "<unk>"].into_iter().find_map(|it| tokenizer.token_to_id(it));

        let bert = VarBuilder::from_buffered_safetensors(read(WEIGHTS)?, DTYPE, &Device::Cpu)
            .and_then(|weights| BertModel::load(weights, &config))
            .context(WEIGHTS)?;
        Ok(Self { bert, tokenizer, unknown, config, recipe })
    }

    /// None for text that the model cannot read, on which its opinion would do harm.
    pub fn embed(&self, text: &str, role: Role) -> Result<Option<Vector>> {
        let cased =
            |it: &str| if self.recipe.lowercase { it.to_lowercase() } else { it.to_owned() };
        let prefix = cased(self.recipe.prefix(role));
        let text = format!("{prefix}{}", cased(text));
        let encoding = self.tokenizer.encode(text.as_str(), true).map_err(Error::msg)?;
        // The prefix is in every text, and so counts as filler.
        let offsets = encoding.get_offsets().iter();
        let pieces = offsets.map(|&(start, end)| text.get(start.max(prefix.len())..end));
        let pieces: Vec<&str> = pieces.map(|piece| piece.unwrap_or_default().trim()).collect();
        if !self.can_read(&encoding, &pieces) {
            return Ok(None);
        }
        let ids = Tensor::new(encoding.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let tokens = self.bert.forward(&ids, &ids.zeros_like()?, None)?.squeeze(0)?;
        Ok(match self.recipe.pooling {
            Pooling::Mean => {
                mean(tokens.to_vec2::<f32>()?.into_iter().zip(pieces.into_iter().map(weight)))
            }
            Pooling::First => mean([(tokens.get(0)?.to_vec1::<f32>()?, 1.0)]),
            Pooling::Max => mean([(tokens.max(0)?.to_vec1::<f32>()?, 1.0)]),
        })
    }

    /// A model that never learnt a script has no tokens for it, or only its single letters.
    fn can_read(&self, encoding: &Encoding, pieces: &[&str]) -> bool {
        let (mut words, mut unknown, mut spelled) = (0, 0, 0);
        for (id, piece) in encoding.get_ids().iter().zip(pieces) {
            if piece.contains(char::is_alphabetic) {
                let is_letter = piece.chars().count() == 1 && !piece.starts_with(is_unspaced);
                words += 1;
                unknown += usize::from(Some(*id) == self.unknown);
                spelled += usize::from(is_letter && !piece.is_ascii());
            }
        }
        unknown * 5 < words && spelled * 2 < words
    }
}

/// A reranker or a tagger has the weights of a BERT model too, but its vectors compare no texts.
fn refuse_heads(config: &[u8]) -> Result<()> {
    let config: serde_json::Value = serde_json::from_slice(config).unwrap_or_default();
    for name in
        config["architectures"].as_array().into_iter().flatten().filter_map(|it| it.as_str())
    {
        let has_head = ["Classification", "QuestionAnswering"].iter().any(|it| name.ends_with(it));
        ensure!(!has_head, "{CONFIG} says that it is a `{name}`, which is no embedding model");
    }
    Ok(())
}

fn weight(piece: &str) -> f32 {
    let word = piece.to_lowercase();
    if !word.contains(char::is_alphabetic) || LEXICON.is_stop(&word) {
        FILLER
    } else if LEXICON.is_generic(&LEXICON.stem(&word)) {
        FILLER.midpoint(1.0)
    } else {
        1.0
    }
}
