//! Finds import circles among the files and folders of each module. It reads tokens, so comments
//! and strings do not count, and the bodies of macros do.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the crate's root.
type Path = Vec<String>;
/// For each child of one module, the siblings that it uses.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// What one file mentions.
#[derive(Default)]
struct File {
    paths: Vec<Path>,
    /// What its `use` declarations bring in, by the name that they give it.
    imports: BTreeMap<String, Path>,
    words: BTreeSet<String>,
}

/// The shortest circle through each file that is in one, such as `http: api -> endpoint -> api`.
/// `sources` are by path under `src`. The crate's top level is left to the table of layers.
pub fn find(sources: impl IntoIterator<Item = (String, String)>) -> BTreeSet<String> {
    let mut files = BTreeMap::<Path, File>::new();
    for (path, source) in sources {
        let path = path.trim_end_matches(".rs").trim_end_matches("/mod");
        let module: Path = path.split('/').map(str::to_owned).collect();
        let mut file = File::default();
        file.read(source.parse().unwrap(), &module);
        files.insert(module, file);
    }
    let mut graphs = BTreeMap::<&[String], Graph>::new();
    for (module, file) in &files {
        for path in file.paths.iter().flat_map(|path| unglob(&files, file, path)) {
            if let Some((depth, sibling)) = sibling(&files, module, &path) {
                let graph = graphs.entry(&module[..depth]).or_default();
                graph.entry(module[depth].clone()).or_default().insert(sibling);
            }
        }
    }
    let mut circles = BTreeSet::new();
    for (parent, graph) in &graphs {
        for mut circle in graph.keys().filter_map(|start| circle_through(graph, start)) {
            let first = (0..circle.len()).min_by_key(|&index| circle[index]).unwrap();
            circle.rotate_left(first);
            circles.insert(format!(
                "{}: {} -> {}",
                parent.join("::"),
                circle.join(" -> "),
                circle[0]
            ));
        }
    }
    circles
}

impl File {
    fn read(&mut self, tokens: TokenStream, module: &[String]) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = match (first, after) {
                (TokenTree::Ident(word), [name, TokenTree::Group(body), after @ ..])
                    if word == "mod" =>
                {
                    // A file's own tests may use whatever is built on it.
                    if name.to_string() != "tests" {
                        self.read(body.stream(), &[module, &[name.to_string()]].concat());
                    }
                    after
                }
                (TokenTree::Ident(word), _) if word == "use" => self.path(after, module, true),
                (TokenTree::Ident(word), _) => {
                    self.words.insert(word.to_string());
                    match ["crate", "super", "self"].iter().any(|start| word == start) {
                        true => self.path(rest, module, false),
                        false => after,
                    }
                }
                (TokenTree::Group(group), _) => {
                    self.read(group.stream(), module);
                    after
                }
                _ => after,
            };
        }
    }

    /// Notes the path, or the tree of paths, at the start of `tokens`, and returns what follows.
    fn path<'t>(
        &mut self,
        mut tokens: &'t [TokenTree],
        base: &[String],
        is_use: bool,
    ) -> &'t [TokenTree] {
        let mut path = base.to_vec();
        while let [first, after @ ..] = tokens {
            match first {
                TokenTree::Group(list) if list.delimiter() == Delimiter::Brace => {
                    let list: Vec<_> = list.stream().into_iter().collect();
                    for item in list.split(|it| is(it, ',')).filter(|it| !it.is_empty()) {
                        self.path(item, &path, is_use);
                    }
                    return after;
                }
                TokenTree::Ident(word) if word == "crate" => path.clear(),
                TokenTree::Ident(word) if word == "super" => drop(path.pop()),
                TokenTree::Ident(word) if word == "self" => {}
                word => path.push(word.to_string()),
            }
            match after {
                [a, b, more @ ..] if is(a, ':') && is(b, ':') => tokens = more,
                _ => {
                    tokens = after;
                    break;
                }
            }
        }
        let name = match tokens {
            [TokenTree::Ident(word), alias, ..] if word == "as" => Some(alias.to_string()),
            _ => path.last().cloned(),
        };
        self.imports.extend(name.filter(|_| is_use).map(|name| (name, path.clone())));
        self.paths.push(path);
        tokens
    }
}

fn is(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// A glob also stands for each of its module's imports that the file goes on to name.
fn unglob(files: &BTreeMap<Path, File>, file: &File, path: &Path) -> Vec<Path> {
    let globbed = path.split_last().filter(|(last, _)| *last == "*");
    let imports = globbed.and_then(|(_, module)| files.get(module)).map(|it| &it.imports);
    let named = imports.into_iter().flatten().filter(|(name, _)| file.words.contains(*name));
    named.map(|(_, path)| path).chain([path]).cloned().collect()
}

/// Where `path` leaves the line of `module`'s ancestors: how deep, and into which of their children.
fn sibling(
    files: &BTreeMap<Path, File>,
    module: &[String],
    path: &[String],
) -> Option<(usize, String)> {
    let depth = module.iter().zip(path).take_while(|(a, b)| a == b).count();
    if depth == 0 || depth == module.len() {
        return None;
    }
    let name = path.get(depth)?;
    if files.contains_key(&path[..=depth]) {
        return Some((depth, name.clone()));
    }
    // The ancestor's own item, another crate's, or a name that it passes on.
    let source = files.get(&path[..depth])?.imports.get(name)?;
    // As in `use anyhow::anyhow`, where the crate and its item have one name.
    if source.starts_with(&path[..=depth]) {
        return None;
    }
    sibling(files, module, &[&source[..], &path[depth + 1..]].concat())
}

fn circle_through<'g>(graph: &'g Graph, start: &'g str) -> Option<Vec<&'g str>> {
    let (mut trails, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(trail) = trails.pop_front() {
        for next in graph.get(trail[trail.len() - 1]).into_iter().flatten() {
            if next == start {
                return Some(trail);
            }
            if seen.insert(next) {
                trails.push_back([&trail[..], &[next.as_str()]].concat());
            }
        }
    }
    None
}

/// The circles of a module in which `b` uses `a`, and `a` is as given.
fn circles_with(a: &str) -> Vec<String> {
    let parent = "mod a; mod b; mod c; struct Own; use anyhow::anyhow; use crate::other::Far;
                  pub use self::b::{B, Long as Short}; use b::Bare;";
    let sources = [
        ("m/mod.rs", parent),
        ("m/a.rs", a),
        ("m/b/mod.rs", "mod deep;"),
        ("m/b/deep.rs", "use super::super::a::A;"),
        ("m/c.rs", "use super::B;"),
        ("other.rs", "use crate::m::B;"),
    ];
    find(sources.map(|(path, source)| (path.to_owned(), source.to_owned()))).into_iter().collect()
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    for a in [
        "use super::b::B;",
        "use super::{Own, b::{self, deep}};",
        "use self::super::b::*;",
        "use crate::m::b::deep::D;",
        "use crate::{m::B, other::Far};",
        "use super::B;",
        "use super::Short;",
        "use super::Bare;",
        "use super::*; fn f(_: Short) {}",
        "fn f() { println!(\"{}\", super::b::f::<u8>()) }",
        "mod inner { use super::super::b::B; }",
    ] {
        assert_eq!(circles_with(a), ["m: a -> b -> a"], "{a}");
    }
    assert_eq!(circles_with("use super::c::C;"), ["m: a -> c -> b -> a"]);
}

#[test]
fn what_is_no_import_of_a_sibling_makes_no_circle() {
    for a in [
        "use super::{Far, Own, anyhow};",
        "use super::*; fn f(_: Own) {}",
        "use crate::other::Far;",
        "use self::b::B; mod b { pub(super) struct B; }",
        "/// See [`super::b`].\nconst TEXT: &str = \"super::b\"; // super::b",
        "#[cfg(test)] mod tests { use crate::m::b::B; }",
    ] {
        assert_eq!(circles_with(a), [""; 0], "{a}");
    }
}
