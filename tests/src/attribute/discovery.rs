//! Two registered tools of one name would break every other test here, so `ui-tests` has that case.

use tooldef::{SetupErrorKind, ToolManager, ToolManagerBuilder};

mod billing {
    use tooldef::tool;

    /// Refund.
    #[tool(tags = ["discovery-money", "discovery-risky"])]
    pub async fn discovery_refund() {}

    /// Charge.
    #[tool(tags = "discovery-money")]
    fn discovery_charge(cents: u32) -> u32 {
        cents
    }

    /// Audit.
    #[tool(register = false, tags = ["discovery-money", "discovery-unregistered"])]
    pub async fn discovery_audit() {}

    mod reports {
        /// Report.
        #[tooldef::tool]
        async fn discovery_report() {}
    }
}

mod billing_archive {
    /// Archive.
    #[tooldef::tool(tags("discovery-risky"))]
    async fn discovery_archive() {}
}

const BILLING: &str = concat!(module_path!(), "::billing");

fn found(builder: ToolManagerBuilder) -> String {
    let specs = builder.build().unwrap().list();
    let names: Vec<_> = specs.iter().map(|spec| spec.name()).collect();
    names.join(" ").replace("discovery_", "")
}

#[test]
fn a_module_includes_those_inside_it_and_not_those_that_start_like_it() {
    let within = |module| found(ToolManager::builder().discover_in(module));
    assert_eq!(within(module_path!()), "archive charge refund report");
    assert_eq!(within(BILLING), "charge refund report");
}

#[test]
fn a_tag_finds_tools_in_any_module() {
    let tagged = |tag| found(ToolManager::builder().discover_tagged(tag));
    assert_eq!(tagged("discovery-risky"), "archive refund");
    assert_eq!(tagged("discovery-money"), "charge refund");
}

#[test]
fn a_tool_that_is_found_several_ways_is_added_once() {
    let builder = ToolManager::builder()
        .discover_in(BILLING)
        .discover_tagged("discovery-risky")
        .tool(billing::DiscoveryRefundTool);
    assert_eq!(found(builder), "archive charge refund report");
}

#[test]
fn an_unregistered_tool_is_added_only_by_hand() {
    let builder = ToolManager::builder()
        .discover_tagged("discovery-money")
        .tool(billing::DiscoveryAuditTool);
    assert_eq!(found(builder), "audit charge refund");
}

#[test]
fn a_filter_that_matches_nothing_is_named_even_beside_one_that_does() {
    let builder = || ToolManager::builder().discover_in(BILLING);
    let (misspelt, tag) = (&BILLING[..BILLING.len() - 1], "discovery-unregistered");
    for (builder, filter) in [
        (builder().discover_in(misspelt), misspelt),
        (builder().discover_in(""), ""),
        (builder().discover_tagged(tag), tag),
    ] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), SetupErrorKind::NoMatch);
        assert!(
            error.to_string().contains(&format!("`{filter}`")),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_discovered_tool_runs() {
    let tools = ToolManager::builder().discover_in(BILLING).build().unwrap();
    let result = tools.call("discovery_charge", r#"{"cents":5}"#).await;
    assert_eq!(result.text(), "5");
}

#[test]
fn a_filter_that_matches_nothing_is_shown_those_that_would() {
    let error = ToolManager::builder()
        .discover_in("crate::billing")
        .discover_tagged("money")
        .build();
    let error = error.unwrap_err().to_string();
    for choice in [BILLING, "discovery-money"] {
        assert!(error.contains(&format!("`{choice}`")), "{error}");
    }
}
