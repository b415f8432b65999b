use tooldef::{tool, toolset};

struct Shop;

struct Silent;

#[toolset]
impl Shop {
    async fn price(&self, order: u32) -> Result<u32, Silent> {
        Ok(order)
    }

    /// Pay an order back.
    #[tool]
    async fn refund(
        &self,
        order: u32,
        #[plan(ordr + 1)] _misspelt: u32,
        #[plan(self.prize(order))] _no_method: u32,
        #[plan(order.to_string())] _wrong_type: u32,
        #[plan(self.price(order)?)] _not_awaited: u32,
        #[plan(self.price(order).await?)] _error_without_text: u32,
        #[plan(order.checked_add(1)?)] _option: u32,
    ) {}
}

fn main() {}
