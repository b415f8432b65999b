//! What needs no authorization server. `.ci/checks/mcp` tries the rest against real ones.

use super::support::*;

const SAVED: &str = include_str!("../../data/stored/oauth-tokens-v1.json");

#[tokio::test]
async fn stored_tokens_are_used_for_their_own_server_only() {
    let url = Served::start(kit().0, |http| http.bearer_token("ada", "saved-token"))
        .await
        .url;
    let (folder, tools) = (tempfile::tempdir().unwrap(), empty());
    let remote = || Remote::url(&url).oauth(OAuth::new().token_folder(folder.path()));
    let error = remote().connect(&tools).await.unwrap_err();
    assert_eq!(error.kind(), McpErrorKind::Unauthorized);
    assert_has(error, "needs a login");

    // A login that fails leaves its lock, which has the name of the token file.
    remote().on_login(|_| {}).login().await.unwrap_err();
    let lock = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
    let file = lock.path().with_extension("json");
    for (text, cause) in [
        (SAVED.to_owned(), "needs a login"),
        (
            SAVED.replace(r#""version":1"#, r#""version":2"#),
            "log in again",
        ),
    ] {
        std::fs::write(&file, text).unwrap();
        assert_has(remote().connect(&tools).await.unwrap_err(), cause);
    }
    std::fs::write(&file, SAVED.replace("URL", &url)).unwrap();
    let _connection = remote().connect(&tools).await.unwrap();
    assert_eq!(tools.call("whoami", "{}").await.text(), "ada");
}

#[test]
fn an_issuer_must_be_reached_securely() {
    let resource =
        ProtectedResource::new("https://tools.example.com/mcp", "http://login.example.com");
    let service = Server::new(empty()).http().oauth(resource).into_service();
    assert_has(service.unwrap_err(), "must be an https:// URL");
}
