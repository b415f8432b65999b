//! The desk's tools. The tenant comes from the signed-in user, so no model can reach another shop's orders.

use std::time::Duration;

use futures_util::stream::{self, Stream, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tooldef::{Context, Media, Summarized, ToolError, tool};

use crate::shop::{Order, Quote, Shop};
use crate::user::User;

/// List the shop's orders.
#[tool(read_only)]
async fn list_orders(#[state] shop: &Shop, #[value] user: &User) -> Result<Vec<Order>, ToolError> {
    shop.orders(user.tenant).await
}

/// Pay an order back in full.
#[tool(
    idempotent,
    visible_if = user.may_refund,
    confirm = "Refund {quote.amount} to {quote.customer}?",
    confirm_if = quote.cents > 5000,
)]
async fn refund(
    /// The order's number.
    order: u32,
    #[state] shop: &Shop,
    #[value] user: &User,
    #[plan(shop.quote(user.tenant, order).await?)] quote: Quote,
    #[ask("Why is order {order} coming back?")] form: Return,
    #[context] ctx: &Context,
) -> Result<Receipt, ToolError> {
    shop.pay_back(user.tenant, order, ctx.idempotency_key())
        .await?;
    Ok(Receipt {
        refunded: quote.amount,
        to: quote.customer,
        form,
    })
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Return {
    reason: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 200))]
    note: Option<String>,
    restock: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Reason {
    Damaged,
    Late,
    Unwanted,
}

#[derive(Serialize)]
struct Receipt {
    refunded: String,
    to: String,
    #[serde(flatten)]
    form: Return,
}

/// Export the shop's orders as a CSV file for the user.
#[tool(read_only, background)]
async fn export_orders(
    #[state] shop: &Shop,
    #[value] user: &User,
) -> Result<impl Stream<Item = Summarized<Export>>, ToolError> {
    let lines: Vec<_> = shop
        .orders(user.tenant)
        .await?
        .iter()
        .map(csv_line)
        .collect();
    let total = lines.len();
    let file = format!("order,customer,item,total,status\n{}", lines.concat());
    let file = Media::new("text/csv", file.into_bytes()).with_name("orders.csv");
    let so_far = stream::iter(0..total).then(move |rows| async move {
        // A real export takes minutes.
        tokio::time::sleep(Duration::from_millis(400)).await;
        Summarized::new(Export { rows, total }, "")
    });
    let summary = format!("Exported {total} orders. The user has the file.");
    let whole = Summarized::new(Export { rows: total, total }, summary).with_user_file(file);
    Ok(so_far.chain(stream::iter([whole])))
}

#[derive(Serialize)]
struct Export {
    rows: usize,
    total: usize,
}

/// A cell that starts as a formula does gets an apostrophe, which keeps it text in a spreadsheet.
fn csv_line(order: &Order) -> String {
    let cells = [order.customer, order.item, &order.total, order.status].map(|text| {
        let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
            "'"
        } else {
            ""
        };
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    });
    format!("{},{}\n", order.order, cells.join(","))
}

/// Get the date and time where the user is.
#[tool(external)]
async fn local_time() -> Result<String, ToolError> {
    Err(ToolError::new("Only the page knows."))
}
