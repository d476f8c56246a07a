use std::fmt::Debug;
use std::io::{Read, Write};

use serde_json::Value;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

use crate::{Step, Stop};

pub fn send(step: &Step) -> Result<Value, Stop> {
    let (scheme, rest) = step.text("url").split_once("://").ok_or_else(|| invalid("url"))?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let headers: Vec<_> = step.headers().into_iter().map(|(k, v)| (k, v.into_bytes())).collect();
    let request = OutgoingRequest::new(Fields::from_list(&headers).map_err(invalid)?);
    let method = Method::Other(step.optional("method").unwrap_or("GET").into());
    request.set_method(&method).map_err(invalid)?;
    request.set_scheme(Some(&Scheme::Other(scheme.into()))).map_err(invalid)?;
    request.set_authority(Some(authority)).map_err(invalid)?;
    request.set_path_with_query(Some(if path.is_empty() { "/" } else { path })).map_err(invalid)?;

    let body = request.body().map_err(invalid)?;
    let pending = outgoing_handler::handle(request, None).map_err(refused)?;
    // If the host stops reading, the response says why.
    _ = body.write().map_err(invalid)?.write_all(&step.content("body"));
    _ = OutgoingBody::finish(body, None);
    pending.subscribe().block();
    let response = pending.get().ok_or_else(|| invalid("pending"))?;
    let response = response.map_err(invalid)?.map_err(refused)?;

    let headers = response.headers().entries().into_iter();
    let headers = headers.map(|(k, v)| (k, String::from_utf8_lossy(&v).into_owned())).collect();
    let body = response.consume().map_err(invalid)?;
    let mut bytes = Vec::new();
    body.stream().map_err(invalid)?.read_to_end(&mut bytes)?;
    Ok(crate::response(response.status(), headers, &bytes))
}

fn refused(code: ErrorCode) -> Stop {
    let message = format!("{code:?}");
    let kind = message.trim_start_matches("ErrorCode::").split('(').next().unwrap_or_default();
    Stop::Refused { kind: kind.into(), message }
}

fn invalid(error: impl Debug) -> Stop {
    Stop::Refused { kind: "invalid".into(), message: format!("{error:?}") }
}
