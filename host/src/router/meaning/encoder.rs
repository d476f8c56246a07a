//! Runs a sentence-transformers model of the BERT family.

use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config, DTYPE};
use tokenizers::{Encoding, Tokenizer, TruncationParams};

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
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let read =
            |file| fs::read(folder.join(file)).with_context(|| format!("cannot read {file}"));
        let config: Config = serde_json::from_slice(&read(CONFIG)?)
            .with_context(|| format!("{CONFIG} is not that of a BERT model"))?;
        let kind = config.model_type.as_deref().unwrap_or("bert");
        ensure!(kind == "bert", "its `model_type` is `{kind}`, and only `bert` is supported");

        let mut tokenizer =
            Tokenizer::from_bytes(read(TOKENIZER)?).map_err(Error::msg).context(TOKENIZER)?;
        let max_length = MAX_TOKENS.min(config.max_position_embeddings);
        let truncation = TruncationParams { max_length, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::msg)?;
        let unknown = ["[UNK]", "<unk>"].into_iter().find_map(|it| tokenizer.token_to_id(it));

        let bert = VarBuilder::from_buffered_safetensors(read(WEIGHTS)?, DTYPE, &Device::Cpu)
            .and_then(|weights| BertModel::load(weights, &config))
            .context(WEIGHTS)?;
        Ok(Self { bert, tokenizer, unknown, config })
    }

    /// None for text that the model cannot read, on which its opinion would do harm.
    pub fn embed(&self, text: &str) -> Result<Option<Vector>> {
        let encoding = self.tokenizer.encode(text, true).map_err(Error::msg)?;
        let pieces = encoding.get_offsets().iter().map(|(start, end)| text.get(*start..*end));
        let pieces: Vec<&str> = pieces.map(|piece| piece.unwrap_or_default().trim()).collect();
        if !self.can_read(&encoding, &pieces) {
            return Ok(None);
        }
        let ids = Tensor::new(encoding.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let tokens = self.bert.forward(&ids, &ids.zeros_like()?, None)?.squeeze(0)?.to_vec2()?;
        Ok(mean(tokens.into_iter().zip(pieces.into_iter().map(weight))))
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
