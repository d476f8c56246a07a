//! `tools.generated.yaml`: the tools that `build` found in a skill's source, for people to review.

mod drift;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

pub(crate) use self::drift::drift;
use crate::arguments::Schema;
use crate::bundle::{Digest, GENERATED_TOOLS, MANIFEST};
use crate::manifest::{Name, Returns};
use crate::{catalog, yaml};

/// Each tool's `description`, `parameters` and `returns`, by its name.
#[derive(Debug, PartialEq)]
pub(super) struct Tools(BTreeMap<Name, Value>);

impl Tools {
    /// Refuses what the catalog would, since a file that it refuses stops the next build too.
    pub fn from_json(text: &str) -> Result<Self> {
        let tools = Self(serde_json::from_str(text).context("cannot read the source's tools")?);
        for (name, tool) in &tools.0 {
            let returns = Returns::read(tool.get("returns")).map_err(anyhow::Error::msg)?.schema();
            for (key, schema) in [("parameters", tool.get("parameters")), ("returns", returns)] {
                if let Some(Err(fault)) = schema.map(Schema::compile) {
                    bail!("{name} has a faulty schema for its {key}: {fault}");
                }
            }
        }
        let read = Self::from_yaml(Path::new(GENERATED_TOOLS), tools.to_string().as_bytes());
        ensure!(read? == tools, "the tools' schemas hold a value that YAML cannot");
        Ok(tools)
    }

    /// `None` if the folder has no file of them that can be read.
    pub fn recorded(folder: &Path) -> Option<Self> {
        let file = folder.join(GENERATED_TOOLS);
        Self::from_yaml(&file, &catalog::read_file(&file, yaml::MAX_BYTES as u64).ok()?).ok()
    }

    fn from_yaml(file: &Path, bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() <= yaml::MAX_BYTES, "the tools' schemas are too large; split the set");
        let text = yaml::decode(bytes).map_err(anyhow::Error::msg)?;
        Ok(Self(yaml::parse(file, &text).map_err(crate::problem::Problem::into_error)?))
    }

    /// It does not depend on how the file is laid out.
    pub fn digest(&self) -> Digest {
        Digest::of_parts(
            self.0.iter().flat_map(|(name, tool)| [name.to_string(), tool.to_string()]),
        )
    }
}

impl fmt::Display for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# `skillhost build` writes this from the source. Review it and commit it.")?;
        writeln!(
            f,
            "# To change a tool, edit its code, or its entry under `tools` in {MANIFEST}."
        )?;
        self.0.iter().try_for_each(|(name, tool)| {
            let entry = serde_yaml::to_string(&BTreeMap::from([(name.as_str(), tool)]));
            write!(f, "\n{}", entry.map_err(|_| fmt::Error)?)
        })
    }
}

/// Brings the folder's file up to date. One that already says the same is left as it is.
pub(super) fn record(folder: &Path, tools: Option<&Tools>) -> Result<()> {
    let file = folder.join(GENERATED_TOOLS);
    let written = match tools {
        None => fs::remove_file(&file).or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        }),
        Some(tools) if Tools::recorded(folder).is_some_and(|it| it.digest() == tools.digest()) => {
            Ok(())
        }
        Some(tools) => super::files::replace(&file, tools.to_string().as_bytes()),
    };
    written.with_context(|| format!("cannot write {}", file.display()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tools(value: Value) -> Result<Tools> {
        Tools::from_json(&value.to_string())
    }

    #[test]
    fn awkward_values_are_read_back_as_they_were() {
        let texts = ["null", "1.10", "yes", "", " a\n\n  b \n", "a: #b", "\u{1b}\u{85}\u{feff}退"];
        let parameters = json!({"properties": {"on": {"enum": texts}, "1": {"default": 1.0}}});
        let found = tools(json!({"null": {"parameters": parameters}, "a": {}})).unwrap();
        let folder = tempfile::tempdir().unwrap();
        record(folder.path(), Some(&found)).unwrap();
        assert_eq!(Tools::recorded(folder.path()), Some(found));
    }

    #[test]
    fn the_file_is_written_only_for_a_change_and_goes_with_the_last_tool() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, file) = (folder.path(), folder.path().join(GENERATED_TOOLS));
        let described = |text| tools(json!({"add": {"description": text}})).unwrap();
        let reformatted = "add: {description: Adds.}\r\n";
        fs::write(&file, reformatted).unwrap();
        record(folder, Some(&described("Adds."))).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), reformatted);
        record(folder, Some(&described("Sums."))).unwrap();
        assert!(fs::read_to_string(&file).unwrap().ends_with("\nadd:\n  description: Sums.\n"));
        for _ in 0..2 {
            record(folder, None).unwrap();
            assert!(!file.exists());
        }
    }

    #[test]
    fn a_schema_that_the_catalog_would_refuse_is_not_recorded() {
        let error = tools(json!({"find": {"parameters": {"pattern": "("}}})).unwrap_err();
        assert!(error.to_string().starts_with("find has a faulty schema"), "{error}");
    }
}
