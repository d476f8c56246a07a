//! A model, the cache of its vectors, and the scale of its similarities.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::encoder::{Encoder, FILES};
use super::recipe::{Recipe, Role};
use super::{Vector, dot};
use crate::bundle::Digest;
use crate::error::Error;

/// Change it whenever the same model and text would give another vector.
const VERSION: &str = "2";
/// Models of one language have about 30,000 tokens, and those of many 120,000 or more.
const MULTILINGUAL_TOKENS: usize = 100_000;
/// Some models find any two texts 0.7 alike, and others 0. These show which kind one is.
const UNRELATED: [&str; 6] = [
    "Water the tomatoes twice a week.",
    "Who won the chess final?",
    "Convert this invoice to euros.",
    "The server ran out of disk space.",
    "Book a dentist's appointment.",
    "Write a poem about a glacier.",
];

pub(crate) struct Model {
    encoder: Encoder,
    /// A file for each text, named by its digest.
    vectors: PathBuf,
    /// How alike it finds texts that have nothing in common.
    floor: f32,
}

impl Model {
    /// Reads the model in `folder`, and keeps its vectors below `cache`. This blocks.
    pub fn load(folder: &Path, cache: &Path) -> Result<Self, Error> {
        let unusable = |error: anyhow::Error| {
            Error::Invalid(format!("router.model: cannot use {}: {error:#}", folder.display()))
        };
        let encoder = Encoder::load(folder).map_err(unusable)?;
        let identity = identity(folder, &encoder.recipe).map_err(|error| unusable(error.into()))?;
        let mut model = Self { encoder, vectors: cache.join(identity.hex()), floor: 0.0 };

        let mut unrelated = Vec::new();
        for text in UNRELATED {
            let query = model.embed_cached(text, Role::Query)?;
            unrelated.extend(query.zip(model.embed_cached(text, Role::Passage)?));
        }
        let pairs = (0..unrelated.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let cosines: Vec<f32> = pairs.map(|(a, b)| dot(&unrelated[a].0, &unrelated[b].1)).collect();
        model.floor = (cosines.iter().sum::<f32>() / cosines.len().max(1) as f32).clamp(0.0, 0.99);
        Ok(model)
    }

    /// About 0 for unrelated texts and 1 for the same, whatever the model.
    pub(super) fn similarity(&self, a: &[f32], b: &[f32]) -> f32 {
        (dot(a, b) - self.floor) / (1.0 - self.floor)
    }

    pub(super) fn is_multilingual(&self) -> bool {
        self.encoder.config.vocab_size > MULTILINGUAL_TOKENS
    }

    /// For requests, which are users' words and so stay off the disk.
    pub(super) fn embed(&self, text: &str, role: Role) -> Result<Option<Vector>, Error> {
        let failed = |error| Error::Unavailable(format!("the router's model failed: {error:#}"));
        self.encoder.embed(text, role).map_err(failed)
    }

    pub(super) fn embed_cached(&self, text: &str, role: Role) -> Result<Option<Vector>, Error> {
        let file =
            self.vectors.join(Digest::of_parts([self.encoder.recipe.prefix(role), text]).hex());
        if let Ok(bytes) = fs::read(&file)
            && bytes.len() == size_of::<f32>() * self.encoder.config.hidden_size
        {
            return Ok(Some(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()));
        }
        let vector = self.embed(text, role)?;
        if let Some(Err(error)) = vector.as_ref().map(|vector| self.store(&file, vector)) {
            tracing::debug!(%error, "cannot cache a vector, so it will be computed again");
        }
        Ok(vector)
    }

    fn store(&self, file: &Path, vector: &[f32]) -> io::Result<()> {
        fs::create_dir_all(&self.vectors)?;
        let mut temporary = tempfile::NamedTempFile::new_in(&self.vectors)?;
        temporary.write_all(&vector.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>())?;
        temporary.persist(file)?;
        Ok(())
    }
}

/// Changes when the model's files do. Hashing their contents would double the time to load them.
fn identity(folder: &Path, recipe: &Recipe) -> io::Result<Digest> {
    let mut parts = vec![VERSION.to_owned(), folder.display().to_string(), format!("{recipe:?}")];
    for file in FILES {
        let metadata = fs::metadata(folder.join(file))?;
        parts.push(format!("{} {:?}", metadata.len(), metadata.modified()?));
    }
    Ok(Digest::of_parts(parts))
}
