//! The shops' orders, and a payment service that pays each back at most once.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tooldef::ToolError;
use tooldef::store::{Claim, SqliteStore, Store};

/// Tenant, number, customer, item and cents. Customers write what they like.
const ORDERS: [(&str, u32, &str, &str, u32); 6] = [
    ("acme", 1041, "Maya Lund", "Brass bell", 1900),
    ("acme", 1042, "Jon Okafor", "Touring bicycle", 45_000),
    ("acme", 1043, "<b>Sam</b> & Co", "Two panniers", 12_950),
    ("acme", 1044, "Ines Duarte", "Repair kit", 2400),
    ("globex", 7001, "Wei Chen", "Espresso machine", 32_000),
    ("globex", 7002, "Noor Haddad", "Six cups", 3600),
];
const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

pub struct Shop {
    refunds: Arc<SqliteStore>,
}

#[derive(Serialize)]
pub struct Order {
    pub order: u32,
    pub customer: &'static str,
    pub item: &'static str,
    pub total: String,
    pub status: &'static str,
    #[serde(skip)]
    cents: u32,
}

/// What a refund would pay, and to whom.
#[derive(Serialize, Deserialize)]
pub struct Quote {
    pub customer: String,
    pub item: String,
    pub amount: String,
    pub cents: u32,
}

impl Shop {
    pub fn new(refunds: Arc<SqliteStore>) -> Self {
        Self { refunds }
    }

    pub async fn orders(&self, tenant: &str) -> Result<Vec<Order>, ToolError> {
        let refunded = self.refunds.keys(&format!("refund:{tenant}:")).await?;
        let own = ORDERS.into_iter().filter(|order| order.0 == tenant);
        let orders = own.map(|(_, order, customer, item, cents)| Order {
            order,
            customer,
            item,
            total: format!("€{}.{:02}", cents / 100, cents % 100),
            status: match refunded.contains(&refund_key(tenant, order)) {
                true => "refunded",
                false => "paid",
            },
            cents,
        });
        Ok(orders.collect())
    }

    pub async fn quote(&self, tenant: &str, number: u32) -> Result<Quote, ToolError> {
        let orders = self.orders(tenant).await?;
        match orders.into_iter().find(|order| order.order == number) {
            None => Err(ToolError::new(format!("There is no order {number}."))),
            Some(order) if order.status == "refunded" => Err(refunded_already(number)),
            Some(order) => Ok(Quote {
                customer: order.customer.to_owned(),
                item: order.item.to_owned(),
                amount: order.total,
                cents: order.cents,
            }),
        }
    }

    /// As with a real payment service, a request that comes again with the same key succeeds and pays nothing.
    pub async fn pay_back(&self, tenant: &str, order: u32, key: &str) -> Result<(), ToolError> {
        let refund = refund_key(tenant, order);
        let claim = self.refunds.claim(&refund, None, key.into(), TEN_YEARS);
        match claim.expect("SQLite can claim").await? {
            Claim::Won => Ok(()),
            Claim::Lost(Some(earlier)) if earlier == key.as_bytes() => Ok(()),
            Claim::Lost(_) => Err(refunded_already(order)),
        }
    }
}

fn refund_key(tenant: &str, order: u32) -> String {
    format!("refund:{tenant}:{order}")
}

fn refunded_already(order: u32) -> ToolError {
    ToolError::new(format!("Order {order} has been refunded already."))
}
