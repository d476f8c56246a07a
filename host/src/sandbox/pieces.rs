//! From a handler's files to the pieces that are compiled: it is joined, and then split.
//!
//! A small file can make either step ask for much memory. So this is a task for the
//! [compiler](super::compile), and takes and gives plain bytes: a header, and what it counts.

use anyhow::{Context, Result};
use bytes::Bytes;

use super::join::{Form, join};
use super::split::{Split, split};
use crate::parts::Parts;

pub(super) struct Pieces {
    pub component: Bytes,
    pub modules: Vec<Bytes>,
    pub is_inert: bool,
    pub form: Form,
}

pub(super) fn request(runtime: &[u8], handler: &[u8], form: Form) -> Result<Vec<u8>> {
    Ok([&postcard::to_stdvec(&(form, runtime.len()))?, runtime, handler].concat())
}

pub(super) fn answer(request: &[u8]) -> Result<Vec<u8>> {
    let ((form, length), rest) = postcard::take_from_bytes(request)?;
    let (runtime, handler) = rest.split_at_checked(length).context("the request is cut short")?;
    let joined =
        Parts::read(handler).map(|(_, changes)| join(runtime, changes, form)).transpose()?;
    let (wasm, form) = joined.as_ref().map_or((handler, Form::Image), |(wasm, form)| (wasm, *form));

    let split = split(wasm);
    let (component, modules, is_inert) = match &split {
        Some(Split { shell, modules, is_inert }) => (&shell[..], &modules[..], *is_inert),
        None => (wasm, &[][..], false),
    };
    let lengths: Vec<_> = modules.iter().map(|module| module.len()).collect();
    let header = postcard::to_stdvec(&(lengths, is_inert, form))?;
    Ok([&[&header[..]], modules, &[component]].concat().concat())
}

impl Pieces {
    pub fn read(answer: Bytes) -> Result<Self> {
        let ((lengths, is_inert, form), rest): ((Vec<usize>, _, _), _) =
            postcard::take_from_bytes(&answer)?;
        let mut rest = answer.slice_ref(rest);
        let modules = lengths.into_iter().map(|length| rest.split_to(length)).collect();
        Ok(Self { component: rest, modules, is_inert, form })
    }
}
