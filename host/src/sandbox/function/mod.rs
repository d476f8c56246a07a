//! Any function of any component as a handler: `handler.export`.

mod json;
mod schema;

use std::fmt;

use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Instance, Type, Val};

use super::Run;
use super::fault::{self, Exceeded};
use super::guest::Guest;
use crate::call::{ErrorKind, Failure};

/// How many of a component's functions a message names.
const MAX_LISTED: usize = 20;

#[derive(Clone)]
pub(super) struct Function {
    /// `function`, or `package/interface@version#function` if that alone is ambiguous.
    pub name: String,
    /// The interface that it is in, if any.
    pub interface: Option<String>,
    index: ComponentExportIndex,
    parameters: Vec<(String, Type)>,
    result: Option<Type>,
}

impl Function {
    pub fn all(component: &Component) -> Vec<Self> {
        let (engine, ty) = (component.engine(), component.component_type());
        let mut all = Vec::new();
        let mut add = |interface: Option<&str>, name: &str, ty: &ComponentFunc| {
            let parent = interface.and_then(|name| component.get_export_index(None, name));
            all.extend(component.get_export_index(parent.as_ref(), name).map(|index| Self {
                name: name.to_owned(),
                interface: interface.map(str::to_owned),
                index,
                parameters: ty.params().map(|(name, ty)| (name.to_owned(), ty)).collect(),
                result: ty.results().next(),
            }));
        };
        for (outer, export) in ty.exports(engine) {
            match export.ty {
                ComponentItem::ComponentFunc(function) => add(None, outer, &function),
                ComponentItem::ComponentInstance(interface) => {
                    for (name, export) in interface.exports(engine) {
                        if let ComponentItem::ComponentFunc(function) = export.ty {
                            add(Some(outer), name, &function);
                        }
                    }
                }
                _ => {}
            }
        }
        let mut counts = std::collections::HashMap::<_, usize>::new();
        all.iter().for_each(|function| *counts.entry(function.name.clone()).or_default() += 1);
        for function in &mut all {
            if let Some(interface) =
                function.interface.as_ref().filter(|_| counts[&function.name] > 1)
            {
                function.name = format!("{interface}#{}", function.name);
            }
        }
        all
    }

    /// The JSON Schemas of its arguments and of its result, or the type that has none.
    pub fn schemas(&self) -> Result<(Value, Option<Value>), &'static str> {
        let returned = match &self.result {
            Some(Type::Result(result)) => {
                result.err().as_ref().map(schema::of).transpose()?;
                result.ok()
            }
            other => other.clone(),
        };
        let parameters = self.parameters.iter().map(|(name, ty)| (name.as_str(), ty.clone()));
        Ok((schema::of_fields(parameters)?, returned.as_ref().map(schema::of).transpose()?))
    }

    pub async fn call(
        &self,
        store: &mut Store<Guest>,
        instance: Instance,
        arguments: &str,
    ) -> wasmtime::Result<Run> {
        let parameters = self.parameters.iter().map(|(name, ty)| (name.as_str(), ty.clone()));
        let values: Vec<Val> = match json::fields(parameters, serde_json::from_str(arguments)?) {
            Ok(fields) => fields.into_iter().map(|(_, value)| value).collect(),
            Err(misfit) => {
                return Ok(Err(Failure::new(ErrorKind::InvalidArguments, misfit.to_string())));
            }
        };
        let Some(function) = instance.get_func(&mut *store, self.index) else {
            wasmtime::bail!("`{}` is not a function", self.name);
        };
        let mut results = Vec::from_iter(self.result.as_ref().map(|_| Val::Bool(false)));
        function.call_async(&mut *store, &values, &mut results).await?;

        let limits = &store.data().limits;
        Ok(outcome(results.pop()).and_then(|value| match value.to_string().len() as u64 {
            bytes if bytes > limits.output => Err(Exceeded::Output.failure(limits)),
            _ => Ok(value),
        }))
    }

    /// Also by `interface#function`, with or without the interface's version.
    fn answers_to(&self, export: &str) -> bool {
        let Some((wanted, interface)) = export.split_once('#').zip(self.interface.as_deref())
        else {
            return self.name == export;
        };
        self.name.rsplit('#').next() == Some(wanted.1)
            && (interface == wanted.0 || interface.split('@').next() == Some(wanted.0))
    }
}

/// All that a component exports, each with the type that keeps JSON from calling it, if any.
pub(super) struct Functions(Vec<(Function, Option<&'static str>)>);

impl Functions {
    pub fn of(component: &Component) -> Self {
        let judge = |function: Function| {
            let misfit = function.schemas().err();
            (function, misfit)
        };
        Self(Function::all(component).into_iter().map(judge).collect())
    }

    pub fn find(&self, export: &str) -> Result<&Function, String> {
        match self.0.iter().find(|(function, _)| function.answers_to(export)) {
            Some((function, None)) => Ok(function),
            Some((_, Some(what))) => Err(format!("`{export}` uses {what}, which JSON cannot hold")),
            None => Err(format!("it exports no function `{export}`; it has {self}")),
        }
    }

    /// WIT spells with hyphens what most languages spell with underscores.
    pub fn for_tool(&self, tool: &str) -> Result<&Function, String> {
        self.find(&tool.replace('_', "-"))
    }
}

impl fmt::Display for Functions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self
            .0
            .iter()
            .take(MAX_LISTED)
            .map(|(it, _)| format!("`{}`", crate::text::truncate(&it.name, 100)));
        match Vec::from_iter(names).join(", ") {
            names if names.is_empty() => f.write_str("none"),
            names => f.write_str(&names),
        }
    }
}

/// An `err` at the top is the function's way to fail.
fn outcome(result: Option<Val>) -> Run {
    let convert = |value: Option<Val>| {
        value.map_or(Ok(Value::Null), json::from_wit).map_err(|what| {
            Failure::new(ErrorKind::InvalidOutput, format!("The skill's result holds {what}."))
        })
    };
    match result {
        Some(Val::Result(Ok(value))) => convert(value.map(|value| *value)),
        Some(Val::Result(Err(error))) => Err(match convert(error.map(|error| *error))? {
            Value::Null => fault::skill_error("The skill reported an error."),
            Value::String(message) => fault::skill_error(&message),
            other => fault::skill_error(&other.to_string()),
        }),
        value => convert(value),
    }
}
