//! What the compiler says about right and wrong uses of the attributes.
