//! No pair of schemas is called compatible while a valid call stops being valid.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{between, echo, manager, runs};
use crate::arguments::generate;

/// Removes, replaces or adds one keyword somewhere in `schema`, from those of `donor`.
fn mutate(schema: &mut Value, donor: &Value, random: &mut Rng) {
    let Some(keywords) = schema.as_object_mut() else {
        return schema.clone_from(donor);
    };
    let mut inner = Vec::new();
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(named)) => {
                inner.extend(named.values_mut())
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => inner.extend(list),
            (
                "items"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "not"
                | "if"
                | "then"
                | "contains",
                only,
            ) => inner.push(only),
            _ => {}
        }
    }
    if random.u8(..3) > 0
        && let Some(inner) = random.choice(inner)
    {
        return mutate(inner, donor, random);
    }
    if random.bool()
        && let Some(keyword) = random.choice(keywords.keys().cloned().collect::<Vec<_>>())
    {
        keywords.remove(&keyword);
    } else if let Some((keyword, value)) = donor.as_object().and_then(|it| random.choice(it)) {
        keywords.insert(keyword.clone(), value.clone());
    }
}

#[tokio::test]
async fn compatible_means_that_every_valid_call_stays_valid() {
    let random = &mut Rng::with_seed(21);
    let (mut kept, mut shown, mut undecided) = (0, 0, 0);
    for _ in 0..600 {
        let first = generate::document(random);
        let mut second = first.clone();
        let place = ["/properties/v", "/properties/v", "/$defs/shared"][random.usize(..3)];
        // What `shared` is given has no reference that could make a loop.
        let donor = generate::document(random)
            .pointer(place)
            .unwrap()
            .to_string();
        let donor = if place.contains("shared") {
            donor.replace("$ref", "$comment")
        } else {
            donor
        };
        mutate(
            second.pointer_mut(place).unwrap(),
            &donor.parse().unwrap(),
            random,
        );

        let calls: Vec<_> = (0..30)
            .map(|_| json!({"v": generate::value(random, 2)}).to_string())
            .collect();
        let [a, b] = [&first, &second].map(|schema| manager(echo(schema)));
        let (forth, back) = (between(&a, &b), between(&b, &a));
        for (old, new, changes, schemas) in [
            (&a, &b, &forth, [&first, &second]),
            (&b, &a, &back, [&second, &first]),
        ] {
            let context = format!("{}\n{}\n{changes}", schemas[0], schemas[1]);
            for example in changes.iter().filter_map(|change| change.example()) {
                assert!(
                    runs(old, example).await && !runs(new, example).await,
                    "{context}"
                );
                shown += 1;
            }
            if changes.is_breaking() {
                undecided += usize::from(changes.iter().all(|change| change.example().is_none()));
                continue;
            }
            for call in &calls {
                if !changes.is_empty() && runs(old, call).await {
                    assert!(runs(new, call).await, "{call}\n{context}");
                    kept += 1;
                }
            }
        }
    }
    assert!(
        kept > 5_000 && shown > 100 && undecided < shown,
        "{kept} {shown} {undecided}"
    );
}
