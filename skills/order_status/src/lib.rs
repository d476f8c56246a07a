//! Looks up an order in sample data. A real shop would ask its own API with `context.http()`.

use serde::Deserialize;
use serde_json::Value;
use skillhost_sdk::{Context, Failure, Result};

skillhost_sdk::export!(run);

const ORDERS: &str = include_str!("../orders.json");

#[derive(Deserialize)]
struct Params {
    order_id: String,
}

fn run(_context: &Context, Params { order_id }: Params) -> Result<Value> {
    serde_json::from_str::<Vec<Value>>(ORDERS)?
        .into_iter()
        .find(|order| order["order_id"] == order_id)
        .ok_or_else(|| Failure::user(format!("There is no order {order_id}. Check the id.")))
}
