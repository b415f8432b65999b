//! From doc comments to descriptions.

use tooldef::{Tool, tool};

use super::schema;

fn described(tool: impl Tool, names: &[&str]) -> Vec<String> {
    let schema = schema(tool);
    let text = |name: &&str| {
        schema["properties"][name]["description"]
            .as_str()
            .unwrap_or("-")
            .to_owned()
    };
    names.iter().map(text).collect()
}

#[test]
fn markdown_is_kept_and_rustdoc_is_not() {
    /// Find a [`Tool`] by name.
    ///
    /// - exact first
    ///   - then by alias
    ///
    /// ```json
    /// {"name": "x"}
    /// ```
    ///
    /// # Examples
    ///
    /// ```
    /// find("x");
    /// ```
    #[tool(register = false)]
    async fn find(
        /// A name, as in [`Tool::spec`].
        ///
        /// Any case.
        _name: &str,
    ) {
    }

    assert_eq!(
        FindTool.spec().description(),
        "Find a `Tool` by name.\n\n- exact first\n  - then by alias\n\n```json\n{\"name\": \"x\"}\n```"
    );
    assert_eq!(
        described(FindTool, &["_name"]),
        ["A name, as in `Tool::spec`.\n\nAny case."]
    );
}

#[test]
fn an_arguments_list_describes_parameters() {
    /// Copy a file.
    ///
    /// # Arguments
    ///
    /// * `from` - Where it is,
    ///   in full.
    /// * `to`: Where it goes.
    ///   - `a`: not a parameter
    /// * `type` -1 for any.
    /// * `mode` - Octal.
    ///
    /// Both must exist.
    ///
    /// # Errors
    ///
    /// * `denied` - not a parameter either.
    #[tool(register = false)]
    async fn copy(
        from: &str,
        #[arg(rename = "target")] to: &str,
        r#type: i8,
        /// Permissions.
        mode: u32,
    ) {
        let _ = (from, to, r#type, mode);
    }

    assert_eq!(
        CopyTool.spec().description(),
        "Copy a file.\n\nBoth must exist.\n\n# Errors\n\n* `denied` - not a parameter either."
    );
    assert_eq!(
        described(CopyTool, &["from", "target", "type", "mode"]),
        [
            "Where it is,\nin full.",
            "Where it goes.\n- `a`: not a parameter",
            "-1 for any.",
            "Permissions.\n\nOctal."
        ]
    );
}

#[test]
fn an_args_section_describes_parameters() {
    /// Send a message.
    ///
    /// Args:
    ///     to (str): Who gets it.
    ///         note: one address.
    ///     body: What it says.
    ///
    /// Returns:
    ///     id: The message's id.
    #[tool(register = false)]
    async fn send(to: &str, body: &str) {
        let _ = (to, body);
    }

    assert_eq!(
        SendTool.spec().description(),
        "Send a message.\n\nReturns:\n    id: The message's id."
    );
    assert_eq!(
        described(SendTool, &["to", "body"]),
        ["Who gets it.\nnote: one address.", "What it says."]
    );
}

#[test]
fn docs_may_come_from_a_file_or_a_block_comment() {
    #[doc = include_str!("included.md")]
    #[tool(register = false)]
    async fn read(path: &str) {
        let _ = path;
    }

    /**
     * List the files.
     *
     * * hidden ones too
     */
    #[tool(register = false)]
    async fn list() {}

    assert_eq!(
        ReadTool.spec().description(),
        "Read from a file. See `Tool`."
    );
    assert_eq!(described(ReadTool, &["path"]), ["Which file."]);
    assert_eq!(
        ListTool.spec().description(),
        "List the files.\n\n* hidden ones too"
    );
}

#[test]
fn keys_reach_the_spec() {
    /// For people who read the code.
    #[tool(
        name = "wipe-disk",
        alias = "wipe",
        alias("erase", "clear"),
        title = "Wipe",
        description = "For the model.",
        tags = ["disk", "admin"],
        example = r#"{"disk":"a"}"#,
        read_only = false,
        idempotent,
        destructive,
        sequential,
        external,
        pinned,
        confirm = "Wipe {disk}?",
        grant = "disks",
        register = false
    )]
    async fn wipe(disk: &str) {
        let _ = disk;
    }

    let spec = WipeTool.spec();
    assert_eq!(
        (spec.name(), spec.title(), spec.description()),
        ("wipe-disk", Some("Wipe"), "For the model.")
    );
    assert!(spec.aliases().eq(["wipe", "erase", "clear"]) && spec.tags().eq(["disk", "admin"]));
    assert!(spec.examples().eq([r#"{"disk":"a"}"#]));
    assert!(
        !spec.is_read_only()
            && spec.is_idempotent()
            && spec.is_destructive()
            && spec.is_sequential()
    );
    assert!(spec.is_external() && spec.is_pinned() && spec.needs_confirmation());
    assert_eq!(spec.grant(), Some("disks"));
}

#[test]
fn an_example_is_checked_when_the_manager_is_built() {
    /// Wait.
    #[tool(example = r#"{"seconds":"long"}"#, register = false)]
    async fn wait(seconds: u8) {
        let _ = seconds;
    }

    let error = super::setup_error(WaitTool);
    assert!(
        error.contains("example") && error.contains("seconds"),
        "{error}"
    );
}
