//! The `contract` command.

use super::run;

#[test]
fn the_exit_code_tells_no_change_from_a_harmless_one_and_a_breaking_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.lock");
    let file = path.to_str().unwrap();
    run(&["contract", "--check", file]).expect(2, "", "cannot read the contract in");
    run(&["contract", file, "--only", "add"]).expect(0, "`add`: it is a new tool", "");
    assert_eq!(
        std::fs::read_to_string(file).unwrap(),
        run(&["contract", "--only", "add"]).out
    );

    run(&["contract", "--check", file, "--only", "add"]).expect(0, "Nothing has changed", "");
    run(&["contract", "--check", file]).expect(4, "compatible: `refund`", "");
    let broken = run(&["--json", "contract", "--check", file, "--only", "refund"]);
    assert_eq!(
        (broken.code, &broken.json()["changes"][0]["kind"]),
        (1, &"breaking".into())
    );

    std::fs::write(file, "\n[package]").unwrap();
    run(&["contract", file]).expect(2, "", "at line 2");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "\n[package]");
}
