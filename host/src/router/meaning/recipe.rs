//! How a model's own files say that it is to be used. What cannot be followed is refused.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{bundle, yaml};

/// A model may lack any of these.
pub(super) const FILES: [&str; 5] = [MODULES, "1_Pooling/config.json", INPUT, USAGE, CARD];
const MODULES: &str = "modules.json";
const INPUT: &str = "sentence_bert_config.json";
const USAGE: &str = "config_sentence_transformers.json";
const CARD: &str = "README.md";

/// The E5 family states its prefixes only in its model cards, in these words.
const CARD_PREFIXES: [&str; 2] = ["query: ", "passage: "];

#[derive(Debug)]
pub(super) struct Recipe {
    pub pooling: Pooling,
    pub lowercase: bool,
    pub max_tokens: Option<usize>,
    prefixes: [String; 2],
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pooling {
    Mean,
    First,
    Max,
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// A request, or an example of one.
    Query,
    /// What a skill says of itself.
    Passage,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    r#type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
struct Usage {
    prompts: Option<BTreeMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
    similarity_fn_name: Option<String>,
}

impl Recipe {
    /// Where its files are silent, the defaults are those of sentence-transformers.
    pub fn read(folder: &Path) -> Result<Self> {
        let input: Input = json(folder, INPUT)?.unwrap_or_default();
        let usage: Usage = json(folder, USAGE)?.unwrap_or_default();
        let prefixes = usage.prefixes(folder)?;
        let (pooling, is_normalized) = match json::<Vec<Module>>(folder, MODULES)? {
            Some(modules) => pipeline(folder, &modules, prefixes.iter().any(|it| !it.is_empty()))?,
            None => (Pooling::Mean, false),
        };
        match usage.similarity_fn_name.as_deref() {
            None | Some("cosine") => {}
            // Among vectors of length 1, these rank as the cosine does.
            Some("dot" | "dot_product" | "euclidean") if is_normalized => {}
            Some(other) => bail!("{USAGE} compares by `{other}`, and only `cosine` is supported"),
        }
        Ok(Self {
            pooling,
            lowercase: input.do_lower_case,
            max_tokens: input.max_seq_length,
            prefixes,
        })
    }

    pub fn prefix(&self, role: Role) -> &str {
        &self.prefixes[role as usize]
    }
}

impl Usage {
    fn prefixes(&self, folder: &Path) -> Result<[String; 2]> {
        let prompt = |name: &str| self.prompts.as_ref()?.get(name)?.clone();
        let first = |names: &[&str]| {
            let names = names.iter().copied().chain(self.default_prompt_name.as_deref());
            names.filter_map(prompt).find(|it| !it.is_empty()).unwrap_or_default()
        };
        let stated = [first(&["query"]), first(&["document", "passage", "corpus"])];
        if stated.iter().any(|it| !it.is_empty()) {
            return Ok(stated);
        }
        let card = read(folder, CARD)?.unwrap_or_default();
        let card = String::from_utf8_lossy(&card);
        let asks = CARD_PREFIXES.iter().all(|prefix| card.contains(&format!("\"{prefix}\"")));
        Ok(if asks { CARD_PREFIXES.map(str::to_owned) } else { stated })
    }
}

/// The pooling, and whether the result is scaled to length 1.
fn pipeline(folder: &Path, modules: &[Module], has_prefix: bool) -> Result<(Pooling, bool)> {
    let kinds = modules.iter().map(|it| match it.r#type.strip_prefix("sentence_transformers.") {
        Some(kind) => kind.rsplit('.').next().unwrap_or(kind),
        None => it.r#type.as_str(),
    });
    let kinds = Vec::from_iter(kinds);
    ensure!(
        matches!(kinds[..], ["Transformer", "Pooling"] | ["Transformer", "Pooling", "Normalize"]),
        "{MODULES} lists {}, and only Transformer, Pooling and Normalize are supported",
        kinds.join(", ")
    );
    ensure!(modules[0].path.is_empty(), "{MODULES} has the Transformer in a folder of its own");
    let file = format!("{}/config.json", modules[1].path);
    ensure!(bundle::is_inside(&file), "{MODULES} has the Pooling outside the model's folder");
    let keys: Map<String, Value> = json(folder, &file)?
        .with_context(|| format!("{MODULES} names {file}, which is missing"))?;
    ensure!(
        !has_prefix || keys.get("include_prompt") != Some(&Value::Bool(false)),
        "{file} sets `include_prompt` to false, which is not supported"
    );
    let modes: Vec<&str> = match keys.get("pooling_mode") {
        Some(Value::Array(modes)) => modes.iter().map(|it| it.as_str().unwrap_or("?")).collect(),
        Some(mode) => vec![mode.as_str().unwrap_or("?")],
        None => {
            let set = keys.iter().filter(|(_, value)| value.as_bool() == Some(true));
            set.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect()
        }
    };
    let pooling = match modes[..] {
        // Dividing by the root of the length changes no direction.
        [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Pooling::Mean,
        ["cls" | "cls_token"] => Pooling::First,
        ["max" | "max_tokens"] => Pooling::Max,
        _ => bail!(
            "{file} pools by `{}`, and only one of `mean`, `cls` and `max` is supported",
            modes.join("` and `")
        ),
    };
    Ok((pooling, kinds.len() == 3))
}

fn json<T: DeserializeOwned>(folder: &Path, file: &str) -> Result<Option<T>> {
    let parse = |bytes: Vec<u8>| -> Result<T> {
        Ok(serde_json::from_str(&yaml::decode(&bytes).map_err(anyhow::Error::msg)?)?)
    };
    read(folder, file)?.map(parse).transpose().with_context(|| format!("cannot read {file}"))
}

fn read(folder: &Path, file: &str) -> Result<Option<Vec<u8>>> {
    match fs::read(folder.join(file)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {file}")),
    }
}
