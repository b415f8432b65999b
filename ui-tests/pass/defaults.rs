#![deny(warnings)]

use std::path::{Path, PathBuf};

use tooldef::{Tool, tool};

const CITY: &str = "Oslo";
const TAGS: &[&str] = &["a", "b"];

fn city() -> &'static str {
    CITY
}

/// Every way to write a default.
#[tool]
async fn defaults(
    #[arg(default = CITY)] _a: String,
    #[arg(default = "Oslo")] _b: Option<&str>,
    #[arg(default = -1)] _c: f64,
    #[arg(default = 0.1)] _d: f32,
    #[arg(default = 10_000_000_000)] _e: u64,
    #[arg(default = Some(5))] _f: Option<u8>,
    #[arg(default = 60 * 60)] _g: u32,
    #[arg(default = TAGS)] _h: &[&str],
    #[arg(default = vec!["a".into()])] _i: Vec<String>,
    #[arg(default = [1, 2])] _j: Vec<u8>,
    #[arg(default = ".")] _k: &Path,
    #[arg(default = "x".to_owned())] _l: &str,
    #[arg(default = None)] _m: Option<u8>,
    #[arg(default = city())] _n: &str,
    #[arg(default = Default::default())] _o: PathBuf,
    #[arg(default = "7".parse().unwrap())] _p: u8,
    #[arg(default = [])] _q: Vec<u8>,
    #[arg(default = Default::default())] _r: &str,
    #[arg(default = &[])] _s: Option<&[&str]>,
    #[arg(default = 1)] _t: Option<f64>,
    #[arg(default = 0.5)] _u: Option<f32>,
    #[arg(default = ".")] _v: Option<&Path>,
) {
}

fn main() {
    let schema = DefaultsTool.spec().input_schema().to_value();
    let defaults = schema["properties"].as_object().unwrap().values().map(|property| property["default"].to_string());
    assert_eq!(
        defaults.collect::<Vec<_>>().join(" "),
        r#""Oslo" "Oslo" -1.0 0.1 10000000000 5 3600 ["a","b"] ["a"] [1,2] "." "x" null null null null [] null [] 1.0 0.5 ".""#
    );
}
