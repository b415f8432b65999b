//! `Progress`: how far a tool has come.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far a tool has come.
///
/// ```
/// use tooldef::{Context, Progress, tool};
///
/// /// Import files.
/// #[tool]
/// async fn import(files: Vec<String>, #[context] ctx: &Context) {
///     for (done, file) in files.iter().enumerate() {
///         ctx.progress(Progress::new(done).with_total(files.len()).with_message(file));
///     }
/// }
/// ```
///
/// It serialises as `done`, `total` and `message`, for a [runner](crate::job::JobRunner) to carry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    done: f64,
    total: Option<f64>,
    message: Option<String>,
}

impl Progress {
    /// This much is done, in the tool's own unit. Any primitive number up to 64 bits will do,
    /// and so will anything that is `Into<f64>`.
    ///
    /// ```
    /// use tooldef::Progress;
    ///
    /// fn percent(done: impl Into<f64>, total: impl Into<f64>) -> Progress {
    ///     Progress::new(done).with_total(total)
    /// }
    ///
    /// assert_eq!(percent(40_u8, 100.0), Progress::new(40_usize).with_total(100_u64));
    /// ```
    pub fn new<M>(done: impl Amount<M>) -> Self {
        Self {
            done: done.into_f64(),
            total: None,
            message: None,
        }
    }

    /// Out of this much.
    #[must_use]
    pub fn with_total<M>(mut self, total: impl Amount<M>) -> Self {
        self.total = Some(total.into_f64());
        self
    }

    /// With a few words on what is happening.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// How much is done.
    pub fn done(&self) -> f64 {
        self.done
    }

    /// How much there is to do, if that is known.
    pub fn total(&self) -> Option<f64> {
        self.total
    }

    /// What is happening.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }
}

/// `3 of 10: Copying`, or as much of that as is known.
impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.done)?;
        if let Some(total) = self.total {
            write!(f, " of {total}")?;
        }
        self.message()
            .map_or(Ok(()), |message| write!(f, ": {message}"))
    }
}

/// A number for a [`Progress`]. The marker keeps the two kinds of impl from overlapping.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number")]
pub trait Amount<Marker> {
    fn into_f64(self) -> f64;
}

#[derive(Debug)]
pub enum Exact {}

/// Beyond 2^53 the number is rounded, which no progress bar shows.
#[derive(Debug)]
pub enum Rounded {}

impl<T: Into<f64>> Amount<Exact> for T {
    fn into_f64(self) -> f64 {
        self.into()
    }
}

macro_rules! rounded {
    ($($integer:ty),+) => {$(
        impl Amount<Rounded> for $integer {
            fn into_f64(self) -> f64 {
                self as f64
            }
        }
    )+};
}

rounded!(usize, isize, u64, i64);
