//! `wasi:config`, through which components made for other hosts read their settings. Here it shows
//! the skill's environment, placeholders included.

use wasmtime::component::{ComponentType, Linker, Lower};

use super::guest::Guest;

/// A pre-release matches only itself, so each one in use is defined.
const INTERFACES: [&str; 2] = ["wasi:config/store@0.2.0-draft", "wasi:config/store@0.2.0-rc.1"];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "it is in the signatures, but reading from memory cannot fail")]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    for interface in INTERFACES {
        let mut store = linker.instance(interface)?;
        store.func_wrap("get", |cx, (key,): (String,)| {
            let found = cx.data().environment.iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, Error>(found.map(|(_, value)| value.clone())),))
        })?;
        store
            .func_wrap("get-all", |cx, ()| Ok((Ok::<_, Error>(cx.data().environment.to_vec()),)))?;
    }
    Ok(())
}
