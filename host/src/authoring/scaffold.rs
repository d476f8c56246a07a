//! `new`: the first files of a skill.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use bytes::Bytes;

use super::files::write;
use super::language::{self, Language, SDK_FOLDER};
use crate::error::Error;
use crate::manifest::Name;

/// A skill that has yet to be written to its folder.
pub(crate) struct Scaffold {
    pub files: BTreeMap<String, Bytes>,
    /// What the author should know before going on.
    pub advice: Vec<String>,
    pub(super) language: Option<Language>,
}

impl Scaffold {
    /// A skill that greets its `name` argument or, with no language, a draft of one.
    pub fn greeter(name: &Name, language: Option<Language>) -> Self {
        let mut templates = language::embedded("template");
        let mut files = BTreeMap::new();
        match language {
            Some(language) => {
                templates.extend(language.template());
                files.insert(".gitignore".into(), ignored(language).into());
            }
            None => drop(templates.remove(super::TESTS)),
        }
        // Package managers are stricter about names than model vendors are.
        let package = format!("skill-{}", name.to_ascii_lowercase());
        let package = package.trim_end_matches(['-', '_']);
        for (path, bytes) in templates {
            let text = String::from_utf8_lossy(bytes);
            files.insert(
                path,
                text.replace("{{package}}", package).replace("{{name}}", name).into(),
            );
        }
        Self { files, advice: Vec::new(), language }
    }

    /// Writes all of the skill or none of it, so that a host that watches never sees a part.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        ensure_vacant(folder)?;
        let written = (|| {
            let root = folder.parent().unwrap_or(folder);
            fs::create_dir_all(root)?;
            // A scan of the root passes over a folder of this name.
            let staging = tempfile::Builder::new().prefix(".new").tempdir_in(root)?;
            let staged = staging.path().join(SDK_FOLDER);
            self.files.iter().try_for_each(|(path, bytes)| write(&staged.join(path), bytes))?;
            self.language.map_or(Ok(()), |language| language.install_sdk(&staged))?;
            fs::rename(&staged, folder)
        })();
        written.with_context(|| format!("cannot write {}", folder.display()))
    }
}

pub(crate) fn ensure_vacant(folder: &Path) -> Result<(), Error> {
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        let message = format!("{} already exists; choose another name", folder.display());
        return Err(Error::Invalid(message));
    }
    Ok(())
}

fn ignored(language: Language) -> String {
    let own = match language {
        Language::Python => "/handler.parts/\n/handler.wasm\n__pycache__/\n",
        Language::Js | Language::Ts => "/node_modules/\n",
        Language::Rust | Language::Go | Language::C => "",
    };
    format!("# `skillhost build` writes these.\n/{SDK_FOLDER}/\n/target/\n{own}")
}
