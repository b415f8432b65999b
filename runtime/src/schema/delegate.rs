//! What the built-in validator cannot enforce goes to the `jsonschema` crate, or is refused.

pub(crate) use imp::Delegate;

#[cfg(feature = "jsonschema")]
mod imp {
    use jsonschema::{Retrieve, Uri, Validator};
    use serde_json::Value;

    use crate::json::Json;

    #[derive(Debug)]
    pub(crate) struct Delegate(Box<Validator>);

    impl Delegate {
        /// Compiles `schema`, which was handed over because of `what`.
        pub(crate) fn new(schema: &Json, what: &str) -> Result<Self, String> {
            jsonschema::options()
                .should_validate_formats(false)
                .with_retriever(NoFetching)
                .build(&schema.to_value())
                .map(|validator| Self(Box::new(validator)))
                .map_err(|error| format!("{what} cannot be enforced: {error}"))
        }

        pub(crate) fn accepts(&self, value: &Value) -> bool {
            self.0.is_valid(value)
        }

        /// The first `limit` faults, each as a JSON Pointer and a problem.
        pub(crate) fn faults(&self, value: &Value, limit: usize) -> Vec<(String, String)> {
            let errors = self.0.iter_errors(value).take(limit);
            errors
                .map(|error| {
                    (
                        error.instance_path().to_string(),
                        error.masked().to_string(),
                    )
                })
                .collect()
        }
    }

    /// Another crate may have turned on the features with which `jsonschema` reads files and URLs.
    struct NoFetching;

    impl Retrieve for NoFetching {
        fn retrieve(
            &self,
            _: &Uri<String>,
        ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
            Err("references are never fetched".into())
        }
    }
}

#[cfg(not(feature = "jsonschema"))]
mod imp {
    use serde_json::Value;

    use crate::json::Json;

    #[derive(Debug)]
    pub(crate) enum Delegate {}

    impl Delegate {
        pub(crate) fn new(_: &Json, what: &str) -> Result<Self, String> {
            Err(format!(
                "{what} cannot be enforced without tooldef's `jsonschema` feature"
            ))
        }

        pub(crate) fn accepts(&self, _: &Value) -> bool {
            match *self {}
        }

        pub(crate) fn faults(&self, _: &Value, _: usize) -> Vec<(String, String)> {
            match *self {}
        }
    }
}
