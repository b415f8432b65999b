//! Search by words.

use serde_json::{Value, json};
use tooldef::{DynamicTool, TextIndex, View};

use super::{builder, found, office, tool};

#[tokio::test]
async fn words_match_across_case_punctuation_and_inflection() {
    let tools = office().build().unwrap();
    for (query, best) in [
        ("booking flights", "bookFlight"),
        ("BOOK_FLIGHT", "bookFlight"),
        (
            "Could you please delete these files for me?",
            "files.delete",
        ),
        ("getWeather", "get_weather"),
        ("forecasts, cities", "get_weather"),
        ("attachment", "send-email"),
    ] {
        assert_eq!(found(&tools, query).await[0], best, "{query}");
    }
    for query in ["submarine", "what is the", "?!", "\0", "\u{301}"] {
        assert_eq!(found(&tools, query).await, [""; 0], "{query}");
    }
}

#[tokio::test]
async fn hits_are_ranked_scored_and_limited() {
    let tools = office().build().unwrap();
    let hits = tools.search("read a file", 10).await;
    let names: Vec<_> = hits.iter().map(|hit| hit.name()).collect();
    assert_eq!(names, ["files.read", "files.delete", "send-email"]);
    assert_eq!(hits[0].score(), 1.0);
    assert!(hits.is_sorted_by(|a, b| a.score() > b.score()));
    for limit in 0..=3 {
        let fewer = tools.search("read a file", limit).await;
        assert!(
            fewer
                .iter()
                .map(|hit| hit.name())
                .eq(names[..limit].iter().copied())
        );
    }
}

#[tokio::test]
async fn tags_aliases_and_parameters_count_but_defaults_do_not() {
    let schema = json!({"type": "object", "properties": {"stops": {"type": "array", "items": {
        "type": "object",
        "properties": {
            "postalCode": {"type": "string", "description": "As on an envelope.", "default": "zebra"},
            "mode": {"enum": ["bicycle", "ferry"]},
        },
    }}}});
    let route = DynamicTool::new("route", "Plan.", schema, |v: Value, _| async { Ok(v) }).unwrap();
    let route = route.map_spec(|spec| spec.with_tag("geography").with_alias("directions"));
    let tools = office().tool(route).build().unwrap();
    for query in ["geography", "direction", "postal", "envelopes", "ferries"] {
        assert_eq!(found(&tools, query).await, ["route"], "{query}");
    }
    assert!(found(&tools, "zebra").await.is_empty());
}

#[tokio::test]
async fn an_exact_name_wins_and_small_words_in_names_break_ties() {
    let tools = builder(&[
        (
            "list",
            "Show what there is, in the order in which it was made.",
        ),
        ("list_lists", "List the lists in a list."),
        ("turn_off", "Switch a lamp."),
        ("turn_on", "Switch a lamp."),
    ]);
    let tools = tools.build().unwrap();
    assert_eq!(found(&tools, "list").await, ["list", "list_lists"]);
    assert_eq!(
        found(&tools, "turn the lamp on").await,
        ["turn_on", "turn_off"]
    );
}

#[tokio::test]
async fn other_scripts_work() {
    let cases = [
        ("arabic", "إرسال رسالة إلى صديق", "رسالة"),
        ("chinese", "查询城市的天气预报", "明天北京天气怎么样"),
        ("french", "Réserver un hôtel.", "hotel"),
        ("greek", "Μετάφραση κειμένου", "ΚΕΙΜΈΝΟΥ"),
        ("hindi", "ट्रेन का टिकट खरीदें", "ट्रेन कब है"),
        ("japanese", "ファイルを削除します", "このファイルを消して"),
        ("korean", "환율을 조회합니다", "오늘 환율은?"),
        ("russian", "Поиск книг в библиотеке", "найди книгу"),
        ("thai", "จองโรงแรมในกรุงเทพ", "หาโรงแรม"),
    ];
    let tools = builder(&cases.map(|(name, about, _)| (name, about)))
        .build()
        .unwrap();
    for (name, _, query) in cases {
        assert_eq!(found(&tools, query).await.first().unwrap(), name, "{query}");
    }
}

#[tokio::test]
async fn a_blank_query_lists_everything_by_name() {
    let tools = office().recovery(true).build().unwrap();
    let all = [
        "bookFlight",
        "files.delete",
        "files.read",
        "get_weather",
        "send-email",
    ];
    assert_eq!(found(&tools, "").await, all);
    assert_eq!(found(&tools, " \n\u{3000}").await, all);
    assert_eq!(tools.search("", 2).await.len(), 2);
    assert!(
        found(&builder(&[]).build().unwrap(), "file")
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn what_a_view_or_a_hook_hides_is_not_found_and_takes_no_place() {
    let tools = office().customize(|offer| {
        if offer.conversation().caller() == Some("guest") && offer.spec().name() == "files.read" {
            offer.hide();
        }
    });
    let careful = tools
        .build()
        .unwrap()
        .view(View::new().deny(["files.delete"]))
        .unwrap();
    assert_eq!(
        careful.search("files.delete", 1).await[0].name(),
        "files.read"
    );
    assert_eq!(found(&careful, "").await.len(), 4);
    let guest = careful.conversation().with_caller("guest");
    assert_eq!(guest.search("files.read", 1).await[0].name(), "send-email");
}

#[tokio::test]
async fn the_index_follows_additions_and_removals() {
    let tools = office().build().unwrap();
    let view = tools.view(View::new().prefix("files.")).unwrap();
    assert!(found(&view, "zip").await.is_empty());
    tools.add(tool("files.zip", "Pack a folder.")).unwrap();
    assert_eq!(found(&view, "zip").await, ["files.zip"]);
    assert!(tools.remove("files.delete"));
    assert_eq!(found(&view, "remove or pack").await, ["files.zip"]);
}

#[tokio::test]
async fn any_query_is_safe() {
    let tools = office().build().unwrap();
    let pieces = [
        "A", "s", "İ", "ß", "ǅ", "я", "Ё", "天", "\u{301}", "्", "7", "_", " ", "🦀", "'",
    ];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let noise: String = (0..rng.u8(..60))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        assert_eq!(
            found(&tools, &format!("{noise} forecast")).await[0],
            "get_weather",
            "{noise}"
        );
    }
    let long = "aB".repeat(20_000) + " forecast";
    assert_eq!(found(&tools, &long).await, ["get_weather"]);
}

#[test]
fn a_text_index_ranks_rare_words_and_short_texts_higher() {
    let index = TextIndex::new(["cats and dogs and birds", "", "cats", "fish", "cats"]);
    let positions = |query, limit| -> Vec<usize> {
        index
            .search(query, limit)
            .into_iter()
            .map(|(position, _)| position)
            .collect()
    };
    assert_eq!(positions("a cat", 9), [2, 4, 0]);
    assert_eq!(positions("cat or fish", 2), [3, 2]);
    assert!(positions("and", 9).is_empty());
    assert!(TextIndex::new([""; 0]).search("cat", 1).is_empty());
}
