//! CPython in its sandbox. This needs `python3` and `bubblewrap`.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;
use tooldef::{SetupErrorKind, ToolManager};
use tooldef_toolbox::load_with;
use tooldef_toolbox::python::{Interpreter, PythonRepl};

use super::code_mode::{Echo, shop};
use crate::user::User;

fn cpython() -> PythonRepl {
    let repl = PythonRepl::new().interpreter(Interpreter::CPython);
    repl.imports(true).timeout(Duration::from_secs(600))
}

#[tokio::test]
async fn it_is_the_whole_language_and_library() {
    let user = User::of(cpython());
    let code = "import decimal, sqlite3, threading, zlib\n\
        class Own(Exception): pass\n\
        def count(): yield 1\n\
        threading.Thread(target=print, args=['blå']).start()";
    assert_eq!(user.runs(code).await, "blå");
    let code = "from decimal import Decimal\nprint('a', end='')\nDecimal('0.1') * 3";
    assert_eq!(user.runs(code).await, "a\nDecimal('0.3')");
    assert_eq!(user.runs("print(1)\nexit()\nprint(2)").await, "1");
    let text = user.fails("print('so far')\n[][1]", "IndexError").await;
    assert!(
        text.starts_with("so far\nTraceback") && text.contains("line 2"),
        "{text}"
    );
    user.fails("def f(:", "SyntaxError").await;
    (User::of(cpython().imports(false)).fails("import math", "ImportError: `math`")).await;
}

#[tokio::test]
async fn it_reaches_no_file_and_no_server() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old"), folder.path().join("new"));
    std::fs::write(&old, "private").unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let read = format!("print(open({old:?}).read())");
    let connect = format!("import socket\nsocket.create_connection(('127.0.0.1', {port}), 60)");

    let user = User::of(cpython());
    user.fails(&read, "FileNotFoundError").await;
    user.fails(&format!("open({new:?}, 'w')"), "FileNotFoundError")
        .await;
    user.fails(&connect, "OSError").await;
    user.fails("open('scratch', 'w')", "Read-only file system")
        .await;
    assert!(!new.exists());
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    // The same scripts do reach both when nothing confines them.
    let mut free = std::process::Command::new("python3");
    let output = free
        .args(["-c", &format!("{read}\n{connect}")])
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"private\n");
    server.set_nonblocking(false).unwrap();
    server.accept().unwrap();
}

#[tokio::test]
async fn it_has_the_same_limits() {
    let user = User::of(cpython().max_memory_bytes(32 << 20).max_output_bytes(9));
    user.fails("x = 'x' * 10 ** 8", "MemoryError").await;
    user.fails("import os\nos.fork()", "OSError").await;
    user.fails("def f(): f()\nf()", "RecursionError").await;
    assert_eq!(
        user.runs("for n in range(1000): print('ææ')\n'ø' * 100")
            .await,
        "ææ\nææ\n(Cut: the script printed more.)\n'øøøø\n(Cut after 9 of 202 bytes.)"
    );
    let hasty = User::of(cpython().timeout(Duration::from_millis(300)));
    hasty.fails("while True: pass", "TimeoutError").await;
}

#[tokio::test]
async fn its_scripts_call_tools() {
    let tools = shop(cpython().code_mode(true).max_calls(3)).tool(Echo("echo"));
    let user = User(tools.build().unwrap());
    let code = "sum(item['price'] for item in goods('a', 3) + goods(from_='b')), echo(z=2 ** 80, a=['🦀'])";
    assert_eq!(
        user.runs(code).await,
        "(90, {'z': 1208925819614629174706176, 'a': ['🦀']})"
    );
    for (code, cause) in [
        ("sell()", "RuntimeError: sell(): "),
        ("goods('a', from_='b')", "multiple values"),
        ("echo(a=b'x')", "cannot be given b'x'"),
        ("while True: echo()", "only 3 tool calls"),
    ] {
        user.fails(code, cause).await;
    }
}

#[test]
fn without_a_python_the_build_fails() {
    let folder = tempfile::tempdir().unwrap();
    let settings = json!({"interpreter": "cpython", "python": folder.path().join("missing")});
    let builder = ToolManager::builder().toolset(load_with("python_repl", settings).unwrap());
    let error = builder.build().unwrap_err();
    assert_eq!(error.kind(), SetupErrorKind::Unavailable);
    assert!(
        error.to_string().contains("CPython cannot be used"),
        "{error}"
    );
}

#[test]
fn without_a_sandbox_the_build_fails() {
    use std::{env, fs, os::unix::fs::symlink};

    let path = env::var_os("PATH").unwrap();
    if !path.to_string_lossy().ends_with("no-sandbox") {
        // A PATH with Python and what it needs to be found, and no bwrap.
        let folder = tempfile::tempdir().unwrap();
        let programs = folder.path().join("no-sandbox");
        fs::create_dir(&programs).unwrap();
        let link = "import os, sys\n\
            os.symlink(os.path.realpath(sys.executable), sys.argv[1] + '/python3')";
        let mut python = std::process::Command::new("python3");
        assert!(
            python
                .args(["-c", link])
                .arg(&programs)
                .status()
                .unwrap()
                .success()
        );
        let ldd = env::split_paths(&path)
            .map(|it| it.join("ldd"))
            .find(|it| it.exists());
        symlink(ldd.unwrap(), programs.join("ldd")).unwrap();
        return super::passes_again(
            "python::confined::without_a_sandbox_the_build_fails",
            &programs,
        );
    }
    let error = ToolManager::builder()
        .toolset(cpython())
        .build()
        .unwrap_err();
    assert!(error.to_string().contains("needs `bubblewrap`"), "{error}");
}
