//! The JSON Schema of a WIT type. It must agree with the mapping in [`super::json`].

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

/// Fails with the kind of type that has no JSON form.
pub(super) fn of(ty: &Type) -> Result<Value, &'static str> {
    Ok(match ty {
        Type::Bool => json!({"type": "boolean"}),
        Type::S8 => integer(i8::MIN, i8::MAX),
        Type::U8 => integer(u8::MIN, u8::MAX),
        Type::S16 => integer(i16::MIN, i16::MAX),
        Type::U16 => integer(u16::MIN, u16::MAX),
        Type::S32 => integer(i32::MIN, i32::MAX),
        Type::U32 => integer(u32::MIN, u32::MAX),
        // Their bounds would not survive a client that reads numbers as doubles.
        Type::S64 => json!({"type": "integer"}),
        Type::U64 => json!({"type": "integer", "minimum": 0}),
        Type::Float32 | Type::Float64 => json!({"type": "number"}),
        Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
        Type::String => json!({"type": "string"}),
        Type::List(list) => json!({"type": "array", "items": of(&list.ty())?}),
        Type::Record(record) => of_fields(record.fields().map(|field| (field.name, field.ty)))?,
        Type::Tuple(tuple) => {
            let items = tuple.types().map(|ty| of(&ty)).collect::<Result<Vec<_>, _>>()?;
            let length = items.len();
            json!({"type": "array", "prefixItems": items, "minItems": length, "maxItems": length})
        }
        Type::Enum(cases) => names(cases.names()),
        Type::Flags(flags) => {
            json!({"type": "array", "items": names(flags.names()), "uniqueItems": true})
        }
        Type::Variant(variant) => of_cases(variant.cases().map(|case| (case.name, case.ty)))?,
        Type::Result(result) => of_cases([("ok", result.ok()), ("err", result.err())])?,
        Type::Option(option) => {
            let mut some = match option.ty() {
                nested @ Type::Option(_) => tagged("some", &nested)?,
                ty => of(&ty)?,
            };
            if some["type"].is_string() && some["enum"].is_null() {
                some["type"] = json!([some["type"].take(), "null"]);
                some
            } else {
                json!({"anyOf": [some, {"type": "null"}]})
            }
        }
        Type::Own(_) | Type::Borrow(_) => return Err("a resource"),
        Type::Future(_) | Type::Stream(_) | Type::ErrorContext => return Err("an async type"),
        Type::Map(_) | Type::FixedLengthList(_) => return Err("a type that is not yet stable"),
    })
}

/// An `option` field is optional.
pub(super) fn of_fields<'a>(
    fields: impl IntoIterator<Item = (&'a str, Type)>,
) -> Result<Value, &'static str> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, ty) in fields {
        properties.insert(name.to_owned(), of(&ty)?);
        required.extend((!matches!(ty, Type::Option(_))).then_some(name));
    }
    Ok(object(properties.into(), &required))
}

fn of_cases<'a>(
    cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
) -> Result<Value, &'static str> {
    let forms = cases.into_iter().map(|(name, payload)| match payload {
        Some(ty) => tagged(name, &ty),
        None => Ok(names([name])),
    });
    Ok(json!({"anyOf": forms.collect::<Result<Vec<_>, _>>()?}))
}

fn tagged(name: &str, ty: &Type) -> Result<Value, &'static str> {
    Ok(object(json!({name: of(ty)?}), &[name]))
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    json!({"type": "string", "enum": Vec::from_iter(names)})
}

fn integer<T: serde::Serialize>(minimum: T, maximum: T) -> Value {
    json!({"type": "integer", "minimum": minimum, "maximum": maximum})
}
