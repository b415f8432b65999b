//! Compiles, but discovery must refuse it. It needs a program to itself.

#![deny(warnings)]

use tooldef::{SetupErrorKind, ToolManager, tool};

mod books {
    /// Search the books.
    #[tooldef::tool]
    async fn search() {}
    pub const LINE: u32 = line!() - 1;
}

mod films {
    /// Search the films.
    #[tooldef::tool]
    async fn search() {}
    pub const LINE: u32 = line!() - 1;
}

// These two have one module, file and line between them.
macro_rules! twins {
    ($($function:ident),+) => {$(
        /// Count.
        #[tool(name = "count")]
        async fn $function() {}
    )+};
}

twins!(count_books, count_films);

fn main() {
    let error = ToolManager::discover().unwrap_err();
    assert_eq!(error.kind(), SetupErrorKind::DuplicateName);
    let error = error.to_string();
    for line in [books::LINE, films::LINE] {
        assert!(error.contains(&format!("{}:{line}", file!())), "{error}");
    }
    assert!(error.contains("`count`"), "{error}");

    let books = concat!(module_path!(), "::books");
    assert_eq!(ToolManager::builder().discover_in(books).build().unwrap().list().len(), 1);
}
