use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search(#[arg(default)] _host: std::net::IpAddr) {}

fn main() {}
