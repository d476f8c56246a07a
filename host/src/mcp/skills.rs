//! Instruction skills through the skills extension, and their files as `skill://` resources.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::ErrorData;
use rmcp::model::{
    self, DIRECTORY_MIME_TYPE, GetSkillResult, ListResourcesResult, ListSkillsResult,
    ReadResourceResult, Resource, ResourceContents, SkillFrontmatter, SkillResource,
    SkillResources,
};
use serde_json::{Value, json};

use super::listing::{self, Listing};
use super::{Paging, Reply};
use crate::Host;
use crate::bundle::SKILL_MD;
use crate::catalog::Skill;
use crate::text::truncate;

const SCHEME: &str = "skill://";
const MARKDOWN: &str = "text/markdown";

/// Smaller than other pages, since every file of every skill on it is read and hashed.
const PAGE: usize = 50;

/// The Agent Skills format's limit on a description, in characters.
const MAX_DESCRIPTION: usize = 1024;

/// What is escaped in a file's path.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) async fn list(
    host: &Host,
    listing: &Listing,
    paging: Paging,
) -> Reply<ListSkillsResult> {
    let (skills, next_cursor) = listing::page(&listing.resources, paging, PAGE)?;
    let mut list = ListSkillsResult::with_all_items(Vec::new());
    for skill in skills {
        match entry(host, skill).await {
            Ok(entry) => list.skills.push(entry),
            // One unreadable folder should not hide the others.
            Err(error) => tracing::warn!("left {} out of skills/list: {}", skill.name(), error),
        }
    }
    list.next_cursor = next_cursor;
    Ok(list)
}

pub(super) async fn get(host: &Host, listing: &Listing, uri: &str) -> Reply<GetSkillResult> {
    match locate(listing, uri) {
        Some((skill, path)) if path == SKILL_MD => {
            Ok(GetSkillResult::new(entry(host, skill).await?))
        }
        _ => Err(ErrorData::invalid_params("There is no such skill.", about(uri))),
    }
}

pub(super) fn resources(listing: &Listing, paging: Paging) -> Reply<ListResourcesResult> {
    let (skills, next_cursor) = listing::page(&listing.resources, paging, listing::PAGE)?;
    let mut list =
        ListResourcesResult::with_all_items(skills.iter().map(|it| resource(it)).collect());
    list.next_cursor = next_cursor;
    Ok(list)
}

/// A skill's SKILL.md.
pub(super) fn resource(skill: &Skill) -> Resource {
    Resource::new(uri(skill, SKILL_MD), slug(skill))
        .with_description(description(skill))
        .with_mime_type(MARKDOWN)
}

pub(super) async fn read(host: &Host, listing: &Listing, uri: &str) -> Reply<ReadResourceResult> {
    let absent = || ErrorData::resource_not_found("There is no such resource.", about(uri));
    let (skill, path) = locate(listing, uri).ok_or_else(absent)?;
    if !paths(host, skill).await?.contains(&path) {
        return Err(absent());
    }
    let bytes = file(host, skill, &path).await?;
    let contents = match str::from_utf8(&bytes) {
        Ok(text) if path.ends_with(".md") => {
            ResourceContents::text(text, uri).with_mime_type(MARKDOWN)
        }
        Ok(text) => ResourceContents::text(text, uri).with_mime_type("text/plain"),
        Err(_) => ResourceContents::blob(BASE64_STANDARD.encode(&bytes), uri)
            .with_mime_type("application/octet-stream"),
    };
    Ok(ReadResourceResult::new(vec![contents]))
}

pub(super) async fn read_folder(
    host: &Host,
    listing: &Listing,
    folder: &str,
) -> Reply<ListResourcesResult> {
    let absent = || ErrorData::invalid_params("There is no such directory.", about(folder));
    let inside = format!("{}/", folder.trim_end_matches('/'));
    let (skill, prefix) = locate(listing, &inside).ok_or_else(absent)?;
    let mut children = BTreeMap::new();
    for path in paths(host, skill).await? {
        let Some(rest) = path.strip_prefix(&prefix) else { continue };
        let name = rest.split('/').next().unwrap_or(rest);
        let mut child = Resource::new(uri(skill, &format!("{prefix}{name}")), name);
        if name != rest {
            child = child.with_mime_type(DIRECTORY_MIME_TYPE);
        } else if name.ends_with(".md") {
            child = child.with_mime_type(MARKDOWN);
        }
        children.insert(name.to_owned(), child);
    }
    if children.is_empty() {
        return Err(absent());
    }
    Ok(ListResourcesResult::with_all_items(children.into_values().collect()))
}

async fn entry(host: &Host, skill: &Arc<Skill>) -> Reply<model::Skill> {
    let mut files = Vec::new();
    for path in paths(host, skill).await? {
        files.push(SkillResource::from_bytes(uri(skill, &path), &file(host, skill, &path).await?));
    }
    Ok(model::Skill::new(uri(skill, SKILL_MD), front_matter(skill), SkillResources::Files(files)))
}

async fn paths(host: &Host, skill: &Arc<Skill>) -> Reply<Vec<String>> {
    let mut paths = host.files(skill).await.map_err(unreadable)?;
    paths.retain(|path| path != SKILL_MD);
    paths.insert(0, SKILL_MD.into());
    Ok(paths)
}

async fn file(host: &Host, skill: &Arc<Skill>, path: &str) -> Reply<Bytes> {
    let bytes = host.read_file(skill, path).await.map_err(unreadable)?;
    Ok(if path == SKILL_MD { conforming(skill, bytes) } else { bytes })
}

/// Clients refuse a SKILL.md whose front matter isn't strict YAML, or isn't what its entry says.
/// We read these files more leniently, and a manifest can override them, so such a one is rewritten.
fn conforming(skill: &Skill, original: Bytes) -> Bytes {
    let expected = json!(front_matter(skill));
    let written = || {
        let (yaml, _) = str::from_utf8(&original).ok()?.strip_prefix("---")?.split_once("\n---")?;
        crate::yaml::parse::<Value>(SKILL_MD.as_ref(), yaml).ok()
    };
    if written().as_ref() == Some(&expected) {
        return original;
    }
    let body = skill.instructions.as_ref().map_or("", |instructions| &instructions.body);
    let keys = expected.as_object().into_iter().flatten();
    // JSON is YAML that every parser reads alike.
    let lines: String = keys.map(|(key, value)| format!("{}: {value}\n", json!(key))).collect();
    format!("---\n{lines}---\n{body}").into()
}

fn front_matter(skill: &Skill) -> SkillFrontmatter {
    let mut front_matter = SkillFrontmatter::new(slug(skill), description(skill));
    if let Some(instructions) = &skill.instructions {
        front_matter.extra = instructions.front_matter.clone();
        front_matter.extra.retain(|key, _| key != "name" && key != "description");
    }
    front_matter
}

fn description(skill: &Skill) -> String {
    skill.manifest.description.chars().take(MAX_DESCRIPTION).collect()
}

/// The name as the Agent Skills format wants it: lower-case words, joined by single hyphens.
fn slug(skill: &Skill) -> String {
    let words = skill.name().as_str().split(['-', '_']).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    if slug.is_empty() { "skill".into() } else { slug }
}

/// The URI of a skill's folder, which must end in its slug. Two names can share one, so a name
/// that differs from its slug goes in front.
fn root(skill: &Skill) -> String {
    match (skill.name().as_str(), slug(skill)) {
        (name, slug) if name == slug => format!("{SCHEME}{name}/"),
        (name, slug) => format!("{SCHEME}{name}/{slug}/"),
    }
}

fn uri(skill: &Skill, path: &str) -> String {
    format!("{}{}", root(skill), utf8_percent_encode(path, ESCAPED))
}

/// The skill that `uri` is in, and the path within it.
fn locate<'a>(listing: &'a Listing, uri: &str) -> Option<(&'a Arc<Skill>, String)> {
    let (name, _) = uri.strip_prefix(SCHEME)?.split_once('/')?;
    let skill = listing::find(&listing.resources, name)?;
    let path = percent_decode_str(uri.strip_prefix(&root(skill))?).decode_utf8().ok()?;
    Some((skill, path.into_owned()))
}

fn about(uri: &str) -> Option<Value> {
    Some(json!({"uri": truncate(uri, 2048)}))
}

/// The cause names paths of the host, so it goes to the log alone.
fn unreadable(error: impl std::fmt::Display) -> ErrorData {
    tracing::warn!("cannot read a skill's files: {error}");
    ErrorData::internal_error("The skill's files cannot be read.", None)
}
