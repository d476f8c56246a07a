//! WIT values to and from JSON.
//!
//! A record is an object, a tuple or a list is an array, and flags are an array of names. A case
//! of an enum, a variant or a result is its name, or `{name: payload}` if it has a payload. An
//! option is null or its value, and `{"some": value}` where that value is an option too.

use std::fmt;

use serde_json::{Number, Value, json};
use wasmtime::component::{Type, Val};

/// Where the arguments do not fit the function. It never quotes a value, which may be sensitive.
#[derive(Debug)]
pub(super) struct Misfit {
    /// From the inside out.
    path: Vec<String>,
    expected: String,
}

impl Misfit {
    fn new(expected: impl Into<String>) -> Self {
        Self { path: Vec::new(), expected: expected.into() }
    }

    fn within(mut self, step: impl ToString) -> Self {
        self.path.push(step.to_string());
        self
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: Vec<_> = self.path.iter().rev().map(String::as_str).collect();
        write!(f, "The argument `{}` must be {}.", path.join("."), self.expected)
    }
}

/// Reads `first-name` from `first_name` too, as a hand-written schema may spell it.
pub(super) fn fields<'a>(
    fields: impl Iterator<Item = (&'a str, Type)>,
    value: Value,
) -> Result<Vec<(String, Val)>, Misfit> {
    let Value::Object(mut object) = value else { return Err(Misfit::new("an object")) };
    let read = fields.map(|(name, ty)| {
        let value =
            object.swap_remove(name).or_else(|| object.swap_remove(&name.replace('-', "_")));
        let value = to_wit(&ty, value.unwrap_or_default()).map_err(|misfit| misfit.within(name))?;
        Ok((name.to_owned(), value))
    });
    read.collect()
}

fn to_wit(ty: &Type, value: Value) -> Result<Val, Misfit> {
    Ok(match ty {
        Type::Bool => Val::Bool(value.as_bool().ok_or_else(|| Misfit::new("true or false"))?),
        Type::S8 => Val::S8(integer(&value, i8::MIN, i8::MAX)?),
        Type::U8 => Val::U8(integer(&value, u8::MIN, u8::MAX)?),
        Type::S16 => Val::S16(integer(&value, i16::MIN, i16::MAX)?),
        Type::U16 => Val::U16(integer(&value, u16::MIN, u16::MAX)?),
        Type::S32 => Val::S32(integer(&value, i32::MIN, i32::MAX)?),
        Type::U32 => Val::U32(integer(&value, u32::MIN, u32::MAX)?),
        Type::S64 => Val::S64(integer(&value, i64::MIN, i64::MAX)?),
        Type::U64 => Val::U64(integer(&value, u64::MIN, u64::MAX)?),
        Type::Float32 => {
            let number = value.as_f64().map(|number| number as f32).filter(|n| n.is_finite());
            let number = number.filter(|&number| keeps_integer(&value, number.into()));
            Val::Float32(number.ok_or_else(|| Misfit::new("a number that fits 32 bits"))?)
        }
        Type::Float64 => {
            let number = value.as_f64().filter(|&number| keeps_integer(&value, number));
            Val::Float64(number.ok_or_else(|| Misfit::new("a number that fits a double"))?)
        }
        Type::Char => {
            let letter = value.as_str().and_then(|text| text.parse().ok());
            Val::Char(letter.ok_or_else(|| Misfit::new("one character"))?)
        }
        Type::String => match value {
            Value::String(text) => Val::String(text),
            _ => return Err(Misfit::new("a string")),
        },
        Type::List(list) => Val::List(items(std::iter::repeat(list.ty()), value)?),
        Type::Tuple(tuple) => match (tuple.types().len(), value.as_array().map(Vec::len)) {
            (length, Some(given)) if length == given => Val::Tuple(items(tuple.types(), value)?),
            (length, _) => return Err(Misfit::new(format!("an array of {length} items"))),
        },
        Type::Record(record) => {
            Val::Record(fields(record.fields().map(|f| (f.name, f.ty)), value)?)
        }
        Type::Enum(cases) => Val::Enum(case(cases.names().map(|name| (name, None)), value)?.0),
        Type::Flags(flags) => {
            let Value::Array(given) = value else { return Err(Misfit::new("an array of names")) };
            let flag = |value| Ok(case(flags.names().map(|name| (name, None)), value)?.0);
            Val::Flags(given.into_iter().map(flag).collect::<Result<_, Misfit>>()?)
        }
        Type::Variant(variant) => {
            let (name, payload) = case(variant.cases().map(|case| (case.name, case.ty)), value)?;
            Val::Variant(name, payload)
        }
        Type::Result(result) => {
            let (name, payload) = case([("ok", result.ok()), ("err", result.err())], value)?;
            Val::Result(if name == "ok" { Ok(payload) } else { Err(payload) })
        }
        Type::Option(_) if value.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(match option.ty() {
            nested @ Type::Option(_) => case([("some", Some(nested))], value)?.1,
            ty => Some(Box::new(to_wit(&ty, value)?)),
        }),
        _ => return Err(Misfit::new("of a type that JSON can hold")),
    })
}

/// Whoever writes a fraction for a float expects the nearest one. An integer may be an id or a count.
fn keeps_integer(value: &Value, float: f64) -> bool {
    value.as_number().and_then(Number::as_i128).is_none_or(|integer| integer == float as i128)
}

fn integer<T: TryFrom<i128> + fmt::Display>(value: &Value, min: T, max: T) -> Result<T, Misfit> {
    /// Beyond this, a number written with a point may already have been rounded.
    const EXACT: f64 = (1u64 << 53) as f64;
    let whole =
        || value.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < EXACT).map(|n| n as i128);
    let number = value.as_number().and_then(Number::as_i128).or_else(whole);
    let number = number.and_then(|number| T::try_from(number).ok());
    number.ok_or_else(|| Misfit::new(format!("an integer from {min} to {max}")))
}

fn items(types: impl Iterator<Item = Type>, value: Value) -> Result<Vec<Val>, Misfit> {
    let Value::Array(items) = value else { return Err(Misfit::new("an array")) };
    let items = types.zip(items).enumerate();
    items.map(|(index, (ty, item))| to_wit(&ty, item).map_err(|m| m.within(index))).collect()
}

fn case<'a>(
    cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
    mut value: Value,
) -> Result<(String, Option<Box<Val>>), Misfit> {
    let mut passed = Vec::new();
    for (name, payload) in cases {
        match (&payload, &mut value) {
            (None, Value::String(given)) if given == name => return Ok((name.to_owned(), None)),
            (Some(ty), Value::Object(given)) if given.len() == 1 && given.contains_key(name) => {
                let payload = to_wit(ty, given[name].take()).map_err(|m| m.within(name))?;
                return Ok((name.to_owned(), Some(Box::new(payload))));
            }
            _ => passed.push((name, payload.is_some())),
        }
    }
    let forms = passed.into_iter().map(|(name, has_payload)| match has_payload {
        true => format!("{{{name:?}: ...}}"),
        false => format!("{name:?}"),
    });
    Err(Misfit::new(format!("one of {}", Vec::from_iter(forms).join(", "))))
}

/// Fails with what JSON cannot hold.
pub(super) fn from_wit(value: Val) -> Result<Value, &'static str> {
    let float = |number| Number::from_f64(number).ok_or("a number that is not finite");
    let case = |name: &str, payload: Option<Box<Val>>| match payload {
        Some(payload) => from_wit(*payload).map(|payload| json!({name: payload})),
        None => Ok(name.into()),
    };
    Ok(match value {
        Val::Bool(value) => value.into(),
        Val::S8(number) => number.into(),
        Val::U8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::S64(number) => number.into(),
        Val::U64(number) => number.into(),
        // Through its shortest text, or 0.1 would come out as 0.10000000149011612.
        Val::Float32(number) => float(number.to_string().parse().unwrap_or(f64::NAN))?.into(),
        Val::Float64(number) => float(number)?.into(),
        Val::Char(letter) => letter.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::Tuple(items) => {
            items.into_iter().map(from_wit).collect::<Result<_, _>>()?
        }
        Val::Record(fields) => {
            let fields = fields.into_iter().map(|(name, value)| Ok((name, from_wit(value)?)));
            fields.collect::<Result<_, &str>>()?
        }
        Val::Flags(names) => names.into(),
        Val::Variant(name, payload) => case(&name, payload)?,
        Val::Result(Ok(payload)) => case("ok", payload)?,
        Val::Result(Err(payload)) => case("err", payload)?,
        Val::Option(None) => Value::Null,
        Val::Option(Some(inner)) if matches!(*inner, Val::Option(_)) => case("some", Some(inner))?,
        Val::Option(Some(inner)) => from_wit(*inner)?,
        _ => return Err("a value that has no JSON form"),
    })
}
