//! The embedded Python tool and its limits.

mod code_mode;
#[cfg(target_os = "linux")]
mod confined;
mod differential;
#[cfg(all(feature = "files", feature = "sqlite"))]
mod whole;

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::json;
use tooldef::{SetupErrorKind, ToolManager};
use tooldef_toolbox::python::{self, PythonRepl};
use tooldef_toolbox::{load, load_with};

use crate::user::User;

/// The arguments that make this program run one test, which calls `init`.
const AS_CHILD: [&str; 3] = [
    "--exact",
    "python::init_in_a_test_does_not_make_it_a_child",
    "--nocapture",
];

/// With time enough for any machine.
pub fn repl() -> PythonRepl {
    let repl = PythonRepl::new().timeout(Duration::from_secs(600));
    repl.child(env::current_exe().unwrap(), AS_CHILD)
}

impl User {
    async fn runs(&self, code: &str) -> String {
        self.text("python_repl", json!({ "code": code })).await
    }

    async fn fails(&self, code: &str, cause: &str) -> String {
        self.refused("python_repl", json!({ "code": code }), cause)
            .await
    }
}

/// Runs a test in a process with this `PATH`.
fn passes_again(test: &str, path: &Path) {
    let mut again = Command::new(env::current_exe().unwrap());
    let output = again
        .args(["--exact", test])
        .env("PATH", path)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{output:?}");
}

/// This is also the child of every other test here.
#[test]
fn init_in_a_test_does_not_make_it_a_child() {
    python::init();
    if env::var_os("PATH").is_none_or(|path| !path.is_empty()) {
        // Where no installed `tooldef` can be found.
        return passes_again(AS_CHILD[1], Path::new(""));
    }
    let error = ToolManager::builder()
        .toolset(load("python_repl").unwrap())
        .build()
        .unwrap_err();
    assert_eq!(error.kind(), SetupErrorKind::Unavailable);
    assert!(
        error
            .to_string()
            .contains("`tooldef_toolbox::python::init();` the first line of `main`")
    );
}

#[test]
fn a_child_that_cannot_serve_fails_the_build() {
    let folder = tempfile::tempdir().unwrap();
    let missing = load_with(
        "python_repl",
        json!({"child": folder.path().join("missing")}),
    )
    .unwrap();
    let error = ToolManager::builder().toolset(missing).build().unwrap_err();
    assert!(error.to_string().contains("cannot start"), "{error}");

    let silent = PythonRepl::new().child(env::current_exe().unwrap(), ["--help"]);
    let error = ToolManager::builder().toolset(silent).build().unwrap_err();
    assert!(
        error.to_string().contains("does not run scripts"),
        "{error}"
    );
}

#[tokio::test]
async fn a_script_gives_what_it_prints_and_its_last_value() {
    let user = User::of(repl());
    for (code, output) in [
        (
            "print('a', 1)\nprint('blå', end='')\n2 ** 70",
            "a 1\nblå\n1180591620717411303424",
        ),
        ("x = 'text'\r\nx\r\n", "'text'"),
        ("{n: n / 2 for n in (2, 1)}", "{2: 1.0, 1: 0.5}"),
        ("x = 1", "(no output)"),
        (
            "repr = 'æ'; [range(3)], repr  # both",
            "([range(0, 3)], 'æ')",
        ),
        ("\u{FEFF}(1 +\n 2);", "3"),
        (
            "class A:\n    def __repr__(self): return 'own'\n[A()]",
            "[own]",
        ),
        ("if __name__ == '__main__':\n    print('main')", "main"),
        (
            "class A:\n    def __init__(self):\n        self.n = 3\nA().n",
            "3",
        ),
        (
            "try:\n    1 / 0\nexcept Exception as e:\n    print(type(e).__name__)",
            "ZeroDivisionError",
        ),
        ("'import os; x.__class__'", "'import os; x.__class__'"),
    ] {
        assert_eq!(user.runs(code).await, output);
    }
    user.fails("x", "NameError").await;
}

#[tokio::test]
async fn an_exception_comes_with_its_line_and_what_was_printed() {
    let user = User::of(repl());
    let text = user.fails("print('so far')\n[][1]", "IndexError").await;
    assert!(
        text.starts_with("so far\nTraceback") && text.contains("line 2"),
        "{text}"
    );
    user.fails("def f(:", "SyntaxError").await;
    user.fails("def f():\n    yield 1", "NotImplementedError")
        .await;
}

#[tokio::test]
async fn only_pure_modules_are_imported_and_only_if_allowed() {
    let (bare, allowed) = (User::of(repl()), User::of(repl().imports(true)));
    let code = "import math, json\nfrom re import sub\nprint(json.dumps([math.isqrt(17), sub('a', 'b', 'aa')]))";
    assert_eq!(allowed.runs(code).await, r#"[4, "bb"]"#);
    bare.fails(code, "ImportError: `math`").await;
    for code in [
        "import os",
        "from sys import argv",
        "def f():\n    import pathlib",
        "import socket",
        "from . import math",
    ] {
        allowed.fails(code, "The only modules are base64,").await;
    }
    let description = allowed
        .0
        .get("python_repl")
        .unwrap()
        .description()
        .to_owned();
    let listed = description
        .rsplit_once("only ")
        .unwrap()
        .1
        .trim_end_matches('.');
    allowed.runs(&format!("import {listed}")).await;
}

#[tokio::test]
async fn nothing_outside_can_be_reached() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old"), folder.path().join("new"));
    std::fs::write(&old, "private").unwrap();
    let user = User::of(repl().imports(true));
    for (code, cause) in [
        (&*format!("open({old:?}).read()"), "PermissionError"),
        (&format!("open({new:?}, 'w').write('x')"), "PermissionError"),
        (
            "import datetime\ndatetime.datetime.now()",
            "no files, environment or clock",
        ),
        ("eval('1')", "NameError"),
        ("exec('1')", "NameError"),
        ("compile('1', '', 'eval')", "NameError"),
        ("__import__('math')", "NameError"),
        ("globals()", "NameError"),
        ("input()", "NameError"),
        ("().__class__.__bases__", "`__class__` may not be used"),
        ("f'{print.__self__}'", "`__self__` may not be used"),
        ("getattr(type(()), '__bases__')", "AttributeError"),
        ("getattr(object, '__subclasses__')()", "AttributeError"),
        ("getattr(lambda: 1, '__globals__')", "AttributeError"),
    ] {
        user.fails(code, cause).await;
    }
    assert!(!new.exists());
}

#[tokio::test]
async fn an_endless_script_is_stopped() {
    let user = User::of(repl().timeout(Duration::from_millis(300)));
    for code in [
        "while True: pass",
        "while True: print('more')",
        "sum(range(10 ** 15))",
    ] {
        user.fails(code, "TimeoutError: the script ran for more than 300ms")
            .await;
    }
}

#[tokio::test]
async fn running_out_of_memory_or_stack_ends_only_the_script() {
    let user = User::of(repl().max_memory_bytes(32 << 20));
    let growing = "print('begun', end='')\nall = []\nfor n in range(200):\n    all.append('x' * 1_000_000 + str(n))";
    let text = user
        .fails(growing, "MemoryError: the script needed more than 32 MiB")
        .await;
    assert!(text.starts_with("begun\n"));
    user.fails("'x' * 10 ** 12", "MemoryError").await;
    user.fails("9 ** 9 ** 9", "MemoryError").await;
    let text = user
        .fails(
            "def f(): return g()\ndef g(): return f()\nf()",
            "RecursionError",
        )
        .await;
    assert!(text.len() < 2000);
    user.fails(&"[".repeat(50_000), "Error").await;
    user.fails(&["1"; 50_000].join("+"), "Error").await;
    assert_eq!(user.runs("len('x' * 8_000_000)").await, "8000000");
}

#[tokio::test]
async fn long_output_is_cut_and_says_so() {
    let user = User::of(repl().max_output_bytes(9));
    assert_eq!(
        user.runs("for n in range(1000): print('ææ')\n'ø' * 100")
            .await,
        "ææ\nææ\n(Cut: the script printed more.)\n'øøøø\n(Cut after 9 of 202 bytes.)"
    );
    assert!(
        user.fails("raise ValueError('x' * 10 ** 6)", "(Cut after")
            .await
            .len()
            < 1000
    );
}

#[cfg(feature = "cli")]
#[tokio::test]
async fn the_tooldef_program_is_found_on_the_path() {
    let program = Path::new(env!("CARGO_BIN_EXE_tooldef"));
    let folder = program.parent().unwrap();
    if env::var_os("PATH").is_none_or(|path| path != folder) {
        return passes_again("python::the_tooldef_program_is_found_on_the_path", folder);
    }
    let user = User::of(load_with("python_repl", json!({"timeout_seconds": 600})).unwrap());
    assert_eq!(user.runs("6 * 7").await, "42");
}

#[tokio::test]
async fn a_traceback_shows_only_what_the_model_wrote() {
    let user = User::of(repl());
    user.fails("x = 'é'; 1/0", "\n    x = 'é'; 1/0\n             ~~~\n")
        .await;
    user.fails("1/0; 2", "\n    1/0; 2\n    ~~~\n").await;
    user.fails("max(\n)", "<module>\n    max(\n").await;
    let text = user.fails("2 ** 20000", "ValueError").await;
    assert!(text.starts_with("ValueError"), "{text}");
}
