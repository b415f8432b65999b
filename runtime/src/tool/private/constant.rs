//! Keys whose value is a constant, which the macro cannot read and rustc has to check.

use std::time::Duration;

use crate::tool::ToolSpec;
use crate::tool::name::is_portable;

/// Evaluated while compiling, so a bad name is a compile error like a literal's.
#[track_caller]
pub const fn tool_name(name: &'static str) -> &'static str {
    assert!(
        is_portable(name),
        "a tool's name has up to 64 ASCII letters, digits, `_` and `-`, and starts with a letter or `_`"
    );
    name
}

#[diagnostic::on_unimplemented(
    message = "`timeout` cannot be `{Self}`",
    label = "expected a `Duration`",
    note = "write a literal such as \"10s\", a `Duration`, or an `Option<Duration>` that is `None` for no limit"
)]
pub trait Timeout: Into<Option<Duration>> {}

#[diagnostic::do_not_recommend]
impl<T: Into<Option<Duration>>> Timeout for T {}

pub fn timeout(spec: ToolSpec, timeout: impl Timeout) -> ToolSpec {
    spec.with_timeout(timeout)
}

#[diagnostic::on_unimplemented(
    message = "`tags` cannot be `{Self}`",
    label = "expected a `&str`, or an array or a slice of them"
)]
pub trait Tags {
    fn add_to(&self, spec: ToolSpec) -> ToolSpec;
}

#[diagnostic::do_not_recommend]
impl Tags for str {
    fn add_to(&self, spec: ToolSpec) -> ToolSpec {
        spec.with_tag(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Tags> Tags for [T] {
    fn add_to(&self, spec: ToolSpec) -> ToolSpec {
        self.iter().fold(spec, |spec, tag| tag.add_to(spec))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Tags, const N: usize> Tags for [T; N] {
    fn add_to(&self, spec: ToolSpec) -> ToolSpec {
        self[..].add_to(spec)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Tags + ?Sized> Tags for &T {
    fn add_to(&self, spec: ToolSpec) -> ToolSpec {
        T::add_to(self, spec)
    }
}

pub fn tags(spec: ToolSpec, tags: impl Tags) -> ToolSpec {
    tags.add_to(spec)
}
