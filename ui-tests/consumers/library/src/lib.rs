//! Tools that the program never names.

mod private {
    /// Double a number.
    #[tooldef::tool]
    async fn double(n: u8) -> u16 {
        u16::from(n) * 2
    }
}

/// Negate a number.
#[tooldef::tool]
fn negate(n: i8) -> i16 {
    -i16::from(n)
}
