//! One version of a skill, from a folder or from the store.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwapOption;
use bytes::Bytes;
use semver::Version;
use serde::Serialize;
use serde_json::Value;

use super::folder::Folder;
use super::{files, toolset};
use crate::arguments::Schema;
use crate::bundle::{self, Bundle, Digest, GENERATED_TOOLS, MANIFEST, OPENAI_YAML, SKILL_MD};
use crate::call::{ErrorKind, Failure};
use crate::instructions::Instructions;
use crate::manifest::{Backend, Generated, HandlerFile, Manifest, Name, Returns, Signature};
use crate::permissions::Permissions;
use crate::policy::{Extension, Target};
use crate::problem::Problem;
use crate::yaml::{self, Document};
use crate::{content, scripts};

/// A tool of a set is one too. It shares the set's files, and has a manifest of its own.
pub(crate) struct Skill {
    /// With what SKILL.md adds, and with `handler` set if there is one.
    pub manifest: Manifest,
    pub kind: SkillKind,
    pub instructions: Option<Instructions>,
    pub extension: Extension,
    /// `None` for a stored version.
    pub folder: Option<PathBuf>,
    /// Whether its parameters or its result have an `x-sensitive` value.
    pub sensitive: bool,
    /// By name. Only a set has any.
    tools: BTreeMap<Name, Arc<Skill>>,
    origin: Arc<Origin>,
    /// Compiled again at the first call, since most skills of a large catalog never get one.
    schemas: OnceLock<Box<Schemas>>,
    scripting: Scripting,
}

/// A grant of `scripts` changes what a skill takes and gets, and none of its files.
enum Scripting {
    /// As it was read, with what it last became under such a grant.
    Off(ArcSwapOption<Skill>),
    /// With what it is to a call for its instructions, if that gets less.
    On(Option<Arc<Skill>>),
}

#[derive(Default)]
struct Origin {
    found: Option<Folder>,
    /// The defining files as they were parsed, so that the digest covers these very bytes.
    sources: Bundle,
    contents: ArcSwapOption<Contents>,
    /// The skill or set has `network: true`.
    keeps_to_public: bool,
}

/// What a call to a skill does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SkillKind {
    /// It runs a handler: WebAssembly in the sandbox, or a remote service.
    Handler,
    /// It returns the body of a SKILL.md.
    Instructions,
    /// It answers `not_implemented`.
    Draft,
}

struct Schemas {
    parameters: Schema,
    returns: Option<Schema>,
}

/// The digests of a version and of each of its files.
#[derive(Debug)]
pub(crate) struct Contents {
    pub digest: Digest,
    pub files: BTreeMap<String, Digest>,
}

impl Contents {
    fn of(files: BTreeMap<String, Digest>) -> Arc<Self> {
        Arc::new(Self { digest: Digest::of_files(&files), files })
    }
}

impl Skill {
    pub fn from_folder(path: &Path) -> Result<Self, Vec<Problem>> {
        match Folder::at(path) {
            Ok(Some(folder)) => Self::read(&folder),
            Ok(None) => Err(fault(path, format!("there is no {MANIFEST} or {SKILL_MD} here"))),
            Err(error) => Err(fault(path, format!("cannot read this folder: {error}"))),
        }
    }

    /// A stored version. `name` stands in for the folder's name, where a SKILL.md has none.
    pub fn from_bundle(name: &str, bundle: &Bundle) -> Result<Self, Vec<Problem>> {
        Self::from_stored(name, bundle, bundle.digests())
    }

    /// Like [`Self::from_bundle`], from only the defining files and the digests of all.
    pub fn from_stored(
        name: &str,
        sources: &Bundle,
        files: BTreeMap<String, Digest>,
    ) -> Result<Self, Vec<Problem>> {
        let has_default = files.contains_key(HandlerFile::DEFAULT);
        let origin = Origin { contents: Some(Contents::of(files)).into(), ..Origin::default() };
        Self::parse(sources, origin, has_default, |file| Path::new(name).join(file))
    }

    pub(super) fn read(folder: &Folder) -> Result<Self, Vec<Problem>> {
        let locate = |file: &str| {
            let spelled = match file {
                MANIFEST => folder.manifest.as_deref(),
                SKILL_MD => folder.skill_md.as_deref(),
                _ => None,
            };
            folder.path.join(spelled.unwrap_or(file))
        };
        let has_md = folder.skill_md.is_some();
        let has_openai = has_md && locate(OPENAI_YAML).exists();
        let mut sources = Bundle::default();
        let has_manifest = folder.manifest.is_some();
        let has_tools = has_manifest && locate(GENERATED_TOOLS).exists();
        for (file, present) in [
            (MANIFEST, has_manifest),
            (SKILL_MD, has_md),
            (OPENAI_YAML, has_openai),
            (GENERATED_TOOLS, has_tools),
        ] {
            if present {
                let bytes = files::read(&locate(file), yaml::MAX_BYTES as u64)
                    .map_err(|error| fault(&locate(file), format!("cannot read it: {error}")))?;
                sources.files.insert(file.to_owned(), bytes);
            }
        }
        let origin =
            Origin { found: Some(folder.clone()), sources: sources.clone(), ..Origin::default() };
        Self::parse(&sources, origin, locate(HandlerFile::DEFAULT).exists(), locate)
    }

    fn parse(
        sources: &Bundle,
        origin: Origin,
        has_default_handler: bool,
        locate: impl Fn(&str) -> PathBuf,
    ) -> Result<Self, Vec<Problem>> {
        let text = |file: &str| {
            let decoded = sources.files.get(file).map(|bytes| yaml::decode(bytes)).transpose();
            decoded.map_err(|message| fault(&locate(file), message))
        };
        let (written, openai) = (text(MANIFEST)?, text(OPENAI_YAML)?);
        let parse = if written.is_some() {
            Instructions::parse_beside_manifest
        } else {
            Instructions::parse
        };
        let instructions =
            text(SKILL_MD)?.map(|md| parse(&locate(SKILL_MD), &md, openai.as_deref()));
        let mut instructions = instructions.transpose().map_err(|problem| vec![problem])?;

        let file =
            locate(if written.is_none() && instructions.is_some() { SKILL_MD } else { MANIFEST });
        let mut document = Document::read(&file, written.as_deref().unwrap_or("{}"))
            .map_err(|problem| vec![problem])?;
        let mut manifest = document.salvage::<Manifest>();
        let generated_file = locate(GENERATED_TOOLS);
        let generated = text(GENERATED_TOOLS)?.filter(|_| written.is_some());
        let generated = generated.as_deref().map(|text| Document::read(&generated_file, text));
        let mut generated = generated.transpose().map_err(|problem| vec![problem])?;
        let (mut sensitive, mut tools) = (false, Vec::new());
        if let Some(manifest) = &mut manifest {
            if generated.is_some() {
                manifest.tools.get_or_insert_default();
            }
            if has_default_handler && manifest.handler.is_none() {
                let file = HandlerFile::DEFAULT.to_owned();
                manifest.handler = Some(Backend::File(HandlerFile { file, export: None }));
            }
            if let Some(instructions) = &mut instructions {
                fill_in(manifest, instructions, &document);
            }
            manifest.check(&mut document);
            let faults;
            (sensitive, faults) = toolset::check_schemas(manifest);
            faults.into_iter().for_each(|(path, message)| document.reject(&path, message));
            if manifest.tools.is_some() {
                let found =
                    generated.as_mut().and_then(|it| Some((it.salvage::<Generated>()?, it)));
                tools = toolset::read(manifest, &mut document, found);
            }
        }
        let manifest = document.finish(manifest)?;
        generated.map(|document| document.finish(Some(()))).transpose()?;

        let extension = instructions.as_ref().map(|it| it.extension).unwrap_or_default();
        let keeps_to_public = manifest.permissions.network.any_public;
        let origin = Arc::new(Origin { keeps_to_public, ..origin });
        let new = |manifest: Manifest, instructions: Option<Instructions>, sensitive| Self {
            kind: match (&manifest.handler, &instructions) {
                (Some(_), _) => SkillKind::Handler,
                (None, Some(_)) if manifest.tools.is_none() => SkillKind::Instructions,
                (None, _) => SkillKind::Draft,
            },
            folder: origin.found.as_ref().map(|folder| folder.path.clone()),
            tools: BTreeMap::new(),
            origin: origin.clone(),
            schemas: OnceLock::new(),
            scripting: Scripting::Off(ArcSwapOption::empty()),
            extension,
            manifest,
            instructions,
            sensitive,
        };
        let tools = tools
            .into_iter()
            .map(|(tool, sensitive)| (tool.name.clone(), Arc::new(new(tool, None, sensitive))));
        Ok(Self { tools: tools.collect(), ..new(manifest, instructions, sensitive) })
    }

    pub fn name(&self) -> &Name {
        &self.manifest.name
    }

    /// The name that deployments, grants and state go by. For a tool, it is the set's.
    pub fn owner(&self) -> &Name {
        self.manifest.owner()
    }

    /// A set cannot be called, but its tools can.
    pub fn is_set(&self) -> bool {
        self.manifest.tools.is_some()
    }

    pub fn is_tool(&self) -> bool {
        self.manifest.set.is_some()
    }

    /// An origin that a tool names only narrows its set's `network: true`, whatever is granted.
    pub fn keeps_to_public(&self) -> bool {
        self.origin.keeps_to_public
    }

    /// Those of a set, by name.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = &Arc<Self>> {
        self.tools.values()
    }

    /// What can be called: a set's tools, or else the skill itself.
    pub fn callables(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        self.tools().chain((!self.is_set()).then_some(self))
    }

    pub fn callable(self: &Arc<Self>, name: &str) -> Option<&Arc<Self>> {
        if self.is_set() {
            self.tools.get(name)
        } else {
            (self.name().as_str() == name).then_some(self)
        }
    }

    /// What a call by this name runs. Where that is nothing, [`Self::require`] fails on it.
    pub fn narrowed(self: &Arc<Self>, name: &str) -> Arc<Self> {
        self.callable(name).unwrap_or(self).clone()
    }

    /// Another version's `tool` under this version's rules: those for its namesake, or else the set's.
    pub fn counterpart(self: &Arc<Self>, tool: &Self) -> Arc<Self> {
        self.callable(tool.name()).cloned().unwrap_or_else(|| {
            let parameters = Some(tool.manifest.parameters.clone());
            let signature = Signature { parameters, ..Signature::default() };
            Arc::new(Self {
                manifest: self.manifest.of_tool(tool.name(), Default::default(), signature),
                instructions: None,
                folder: self.folder.clone(),
                sensitive: tool.sensitive,
                tools: BTreeMap::new(),
                origin: self.origin.clone(),
                schemas: OnceLock::new(),
                scripting: Scripting::Off(ArcSwapOption::empty()),
                ..**self
            })
        })
    }

    pub fn require(&self, name: &str) -> Result<(), Failure> {
        if !self.is_set() && self.name().as_str() == name {
            return Ok(());
        }
        let message = format!("`{}` {} has no tool `{name}`.", self.owner(), self.version());
        Err(Failure::new(ErrorKind::UnknownSkill, message))
    }

    /// Names under `tools` that are no tools. They keep a version from serving, but not from being
    /// built, which may be all that it lacks.
    pub fn undescribed(&self) -> Vec<Problem> {
        let written = self.manifest.tools.iter().flat_map(BTreeMap::keys);
        let problem = |name: &Name| {
            let known = self.tools.keys().map(Name::as_str);
            self.problem(&["tools", name], toolset::undescribed(name, known))
        };
        written.filter(|name| !self.tools.contains_key(*name)).map(problem).collect()
    }

    /// The same version, with the arguments that run its scripts and the permissions that those get.
    /// `None` if one of its own parameters is in the way.
    pub fn with_scripts(&self, permissions: Permissions) -> Option<Arc<Self>> {
        let Scripting::Off(last) = &self.scripting else { return None };
        if let Some(same) = last.load_full().filter(|it| it.manifest.permissions == permissions) {
            return Some(same);
        }
        let parameters = scripts::parameters(&self.manifest.parameters)?;
        Schema::compile(&parameters).ok()?;
        let manifest = Manifest { parameters, returns: None, ..self.manifest.clone() };
        let new = |manifest, reader| {
            Arc::new(Self {
                manifest,
                instructions: self.instructions.clone(),
                folder: self.folder.clone(),
                tools: BTreeMap::new(),
                origin: self.origin.clone(),
                schemas: OnceLock::new(),
                scripting: Scripting::On(reader),
                ..*self
            })
        };
        let reader = (permissions != manifest.permissions).then(|| new(manifest.clone(), None));
        let scripted = new(Manifest { permissions, ..manifest }, reader);
        last.store(Some(scripted.clone()));
        Some(scripted)
    }

    pub fn runs_scripts(&self) -> bool {
        matches!(self.scripting, Scripting::On(_))
    }

    /// What a call with these bound arguments runs as.
    pub fn acting<'s>(self: &'s Arc<Self>, arguments: &Value) -> &'s Arc<Self> {
        match &self.scripting {
            Scripting::On(Some(reader)) if !scripts::is_asked_for(arguments) => reader,
            _ => self,
        }
    }

    pub fn version(&self) -> &Version {
        &self.manifest.version
    }

    pub fn target(&self) -> Target<'_> {
        Target { manifest: &self.manifest, extension: self.extension }
    }

    pub fn parameters(&self) -> &Schema {
        &self.schemas().parameters
    }

    pub fn returns(&self) -> Option<&Schema> {
        self.schemas().returns.as_ref()
    }

    /// Whether this result of its handler or script is a list of content blocks.
    pub fn is_content(&self, result: &Value) -> bool {
        match self.manifest.returns() {
            Returns::Content => self.kind == SkillKind::Handler,
            Returns::Json(_) if !self.runs_scripts() => false,
            Returns::Json(_) | Returns::JsonOrContent => content::has_media(result),
        }
    }

    fn schemas(&self) -> &Schemas {
        let compile =
            |schema| Schema::compile(schema).expect("it compiled when the skill was read");
        self.schemas.get_or_init(|| {
            Box::new(Schemas {
                parameters: compile(&self.manifest.parameters),
                returns: self.manifest.returns().schema().map(compile),
            })
        })
    }

    /// The file that defines the skill, for messages.
    pub fn file(&self) -> PathBuf {
        let stored = || format!("{}@{}", self.owner(), self.version()).into();
        self.origin.found.as_ref().map_or_else(stored, Folder::file)
    }

    /// A problem with the manifest's entry at `path`.
    pub fn problem(&self, path: &[&str], message: impl Into<String>) -> Problem {
        let file = self.file();
        let text = self.manifest_text();
        let tool = self.is_tool().then_some(["tools", self.name()]);
        let path = Vec::from_iter(tool.iter().flatten().chain(path));
        let line = text.and_then(|text| Some(Document::read(&file, &text).ok()?.line(&path)));
        Problem::error(&file, line, message)
    }

    pub fn manifest_text(&self) -> Option<String> {
        yaml::decode(self.origin.sources.files.get(MANIFEST)?).ok()
    }

    /// Reads the files of a folder's version. This blocks.
    pub fn bundle(&self) -> io::Result<Bundle> {
        let folder =
            self.origin.found.as_ref().ok_or_else(|| io::Error::other("it has no folder"))?;
        let mut paths = match (self.manifest.handler_file(), self.kind) {
            (Some(handler), _) => vec![handler.file.clone()],
            (None, SkillKind::Instructions) => files::bundled(folder)?,
            (None, _) => Vec::new(),
        };
        let mut bundle = self.origin.sources.clone();
        let mut size = 0;
        while let Some(path) = paths.pop() {
            let bytes = self.read_file(&path)?;
            if self.manifest.handler_file().is_some_and(|handler| handler.file == path) {
                paths.extend(crate::parts::paths(&path, &bytes).map(|(path, _)| path));
            }
            size += bytes.len() as u64;
            if size > bundle::MAX_BYTES {
                let limit = crate::units::Size(bundle::MAX_BYTES);
                return Err(io::Error::other(format!("its files are larger than {limit} in all")));
            }
            bundle.files.insert(path, bytes);
        }
        Ok(bundle)
    }

    /// Reads one of the files that [`Self::bundle`] has, as it is now. This blocks.
    pub fn read_file(&self, path: &str) -> io::Result<Bytes> {
        if let Some(bytes) = self.origin.sources.files.get(path) {
            return Ok(bytes.clone());
        }
        let file = self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?.join(path);
        files::read(&file, bundle::MAX_FILE_BYTES)
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", file.display())))
    }

    /// Known from the start for a stored version, and after [`Self::hash`] for a folder's.
    pub fn contents(&self) -> Option<Arc<Contents>> {
        self.origin.contents.load_full()
    }

    /// Hashes the folder's files as they are now, for the calls to come. This blocks.
    pub fn hash(&self) -> io::Result<Arc<Contents>> {
        let contents = Contents::of(self.bundle()?.digests());
        self.origin.contents.store(Some(contents.clone()));
        Ok(contents)
    }
}

/// Takes from SKILL.md what the manifest does not say.
fn fill_in(manifest: &mut Manifest, instructions: &mut Instructions, document: &Document<'_>) {
    if !document.has("name") {
        manifest.name = instructions.name.clone();
    }
    if !document.has("description") {
        manifest.description = instructions.description.clone();
    }
    if let Some(version) = instructions.version.as_ref().filter(|_| !document.has("version")) {
        manifest.version = version.clone();
    }
    if !document.has("tags") {
        manifest.tags = instructions.tags.clone();
    }
    if document.has("parameters") {
        instructions.declare(&manifest.parameters);
    } else if manifest.handler.is_none() && manifest.tools.is_none() {
        manifest.parameters = instructions.parameters();
    }
}

fn fault(file: &Path, message: String) -> Vec<Problem> {
    vec![Problem::error(file, None, message)]
}
