//! Times in options and configuration files.

use std::time::Duration;

/// Reads a time above zero: a number of seconds, or text such as `500ms`, `2m` or `1h 30m`.
///
/// ```
/// use tooldef::cli::parse_duration;
///
/// assert_eq!(parse_duration("1.5m"), parse_duration("90"));
/// assert_eq!(parse_duration("soon"), None);
/// ```
pub fn parse_duration(text: &str) -> Option<Duration> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let time = match (number.trim().parse::<f64>(), &text[number.len()..]) {
        (Ok(seconds), "") => Duration::try_from_secs_f64(seconds).ok()?,
        // humantime reads neither `.5s` nor `1e3ms`.
        (Ok(count), unit) => {
            let unit = humantime::parse_duration(&format!("1{unit}")).ok()?;
            Duration::try_from_secs_f64(count * unit.as_secs_f64()).ok()?
        }
        (Err(_), _) => humantime::parse_duration(text).ok()?,
    };
    (!time.is_zero()).then_some(time)
}
