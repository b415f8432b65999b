//! The built-in tools by name, with their settings.

use tooldef_toolbox::{CatalogErrorKind, load, names};

#[test]
fn an_unknown_name_gets_the_nearest_or_the_list() {
    let error = load("Calculater").unwrap_err();
    assert_eq!(error.kind(), CatalogErrorKind::UnknownName);
    assert_eq!(
        error.to_string(),
        "there is no built-in tool `Calculater`; did you mean `calculator`?"
    );
    let error = load("").unwrap_err().to_string();
    assert!(error.contains("the names are math, calculator,"), "{error}");
}

#[test]
fn a_name_is_either_listed_or_tells_its_feature() {
    for (name, feature) in [("python_repl", "`python`"), ("sql", "`sqlite`")] {
        let off = load(&name.to_uppercase())
            .err()
            .filter(|error| error.kind() == CatalogErrorKind::FeatureOff);
        assert_eq!(off.is_none(), names().any(|listed| listed == name));
        assert!(off.is_none_or(|error| error.to_string().contains(feature)));
    }
}
