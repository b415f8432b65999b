use std::rc::Rc;

use tooldef::tool;

struct User;

/// Search the catalogue.
#[tool(visible_if = user.is_some())]
fn search(#[value] user: Option<User>, #[value] _name: &Rc<str>) {}

fn main() {}
