use tooldef::tool;

/// Export the orders.
#[tool(sequential, background)]
async fn export() {}

/// Pick a colour.
#[tool(external, background)]
async fn pick() {}

/// Build the site.
#[tool(background = "5s")]
async fn build() {}

fn main() {}
