//! Refunds a delivered order once. The ledger in `state` stands in for a payment provider.

use serde::{Deserialize, Serialize};
use serde_json::json;
use skillhost_sdk::{Context, Failure, Level, Result};

skillhost_sdk::export!(run);

#[derive(Deserialize)]
struct Params {
    order_id: String,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Order {
    status: String,
    total: String,
    currency: String,
}

#[derive(Serialize, Deserialize)]
struct Refund {
    amount: String,
    currency: String,
    reason: Option<String>,
}

#[derive(Serialize)]
struct Receipt {
    order_id: String,
    status: &'static str,
    amount: String,
    currency: String,
}

// Reading and then writing is safe, because the manifest's lock admits one call per order.
fn run(context: &Context, Params { order_id, reason }: Params) -> Result<Receipt> {
    let key = format!("refund/{order_id}");
    let (status, refund) = match context.state().get(&key)? {
        Some(earlier) => ("already_refunded", earlier),
        None => {
            let Order { total, currency, .. } = delivered_order(context, &order_id)?;
            let refund = Refund { amount: total, currency, reason };
            context.state().set(&key, &refund)?;
            context.log(Level::Info, format!("paid {} {}", refund.amount, refund.currency));
            ("refunded", refund)
        }
    };
    Ok(Receipt { order_id, status, amount: refund.amount, currency: refund.currency })
}

fn delivered_order(context: &Context, order_id: &str) -> Result<Order> {
    let order: Order = context
        .skill("order_status")
        .reason("only a delivered order can be refunded")
        .call(&json!({"order_id": order_id}))?;
    match order.status.as_str() {
        "delivered" => Ok(order),
        status => Err(Failure::user(format!(
            "Order {order_id} is {status}, and only a delivered order can be refunded."
        ))),
    }
}

#[cfg(test)]
mod tests {
    use skillhost_sdk::Fake;

    use super::*;

    #[test]
    fn a_second_refund_pays_nothing() {
        let fake = Fake::new().with_skill("order_status", |_| {
            Ok(json!({"status": "delivered", "total": "5.00", "currency": "USD"}))
        });
        let refund = || run(&fake.context(), Params { order_id: "A1001".into(), reason: None });
        assert_eq!(refund().unwrap().status, "refunded");
        assert_eq!(refund().unwrap().status, "already_refunded");
        assert_eq!(fake.logs(), [(Level::Info, "paid 5.00 USD".into())]);
    }
}
