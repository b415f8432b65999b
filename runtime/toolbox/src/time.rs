//! The current time, and conversion between time zones.
//!
#![doc = include_str!("../docs/time.md")]

use std::io;

use jiff::Timestamp;
use jiff::civil::{self, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{self, AmbiguousOffset, Offset, TimeZone};
use serde::{Deserialize, Serialize};
use tooldef::schemars::JsonSchema;
use tooldef::{ToolError, toolset};

/// The tools `current_time` and `convert_time`.
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef_toolbox::time::Time;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder().toolset(Time::in_zone("Europe/Oslo")?).build()?;
/// let result = tools.call("convert_time", r#"{"time": "2024-07-01 09:00", "to_zone": "Asia/Tokyo"}"#).await;
/// assert_eq!(result.value().unwrap()["to"]["time"], "2024-07-01T16:00:00+09:00");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Time {
    home: TimeZone,
}

impl Time {
    /// The tools, with UTC as the zone where a model names none.
    pub fn new() -> Self {
        Self {
            home: TimeZone::UTC,
        }
    }

    /// The same with another default: an IANA name, or an offset such as `+05:30`.
    ///
    /// # Errors
    ///
    /// If there is no such zone.
    pub fn in_zone(name: &str) -> io::Result<Self> {
        let unknown = |error: ToolError| io::Error::new(io::ErrorKind::NotFound, error.message());
        Ok(Self {
            home: find_zone(name).map_err(unknown)?,
        })
    }

    fn zone_or_home(&self, name: Option<&str>) -> Result<TimeZone, ToolError> {
        name.map_or_else(|| Ok(self.home.clone()), find_zone)
    }

    /// The instant that `time` stands for, and the zone that it was told in.
    fn read(&self, time: &str, zone: Option<&str>) -> Result<(Timestamp, TimeZone), ToolError> {
        let given = zone.map(find_zone).transpose()?;
        let time = time.trim();
        let unreadable = |cause: jiff::Error| {
            // Of "3 PM" or "now", jiff would say that the year is wrong.
            let has_year = (time.split_once('-')).is_some_and(|(year, _)| year.len() == 4);
            let cause = match has_year || clock_time(time).is_some() {
                true => format!(": {cause}"),
                false => String::new(),
            };
            ToolError::new(format!(
                "Cannot read the time{cause}. Write it as 2025-03-30T14:30, or as 14:30 for today, by the 24-hour clock."
            ))
        };
        if let Some(clock) = clock_time(time) {
            let zone = given.unwrap_or_else(|| self.home.clone());
            let today = zone.to_datetime(Timestamp::now()).date();
            let local = today.to_datetime(clock.map_err(unreadable)?);
            return Ok((resolve(local, None, &zone)?, zone));
        }

        let pieces = Pieces::parse(time).map_err(unreadable)?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let offset = pieces.to_numeric_offset();
        let zone = match (given, pieces.to_time_zone().map_err(unreadable)?) {
            (Some(given), Some(own)) if name_of(&given) != name_of(&own) => {
                return Err(ToolError::new(
                    "The time names another zone than `from_zone`. Give one of them.",
                ));
            }
            (given, own) => given.or(own).or(offset.map(TimeZone::fixed)),
        };
        let zone = zone.unwrap_or_else(|| self.home.clone());
        Ok((resolve(local, offset, &zone)?, zone))
    }
}

impl Default for Time {
    fn default() -> Self {
        Self::new()
    }
}

#[toolset]
impl Time {
    /// Get the current date, time and day of the week.
    #[tool(read_only, tags = ["time"])]
    fn current_time(
        &self,
        /// An IANA time zone such as "Europe/Oslo", or an offset such as "+05:30". Leave it out for the default zone.
        #[arg(max_len = 100, alias = "timezone")]
        zone: Option<&str>,
    ) -> Result<Moment, ToolError> {
        let now = Timestamp::from_second(Timestamp::now().as_second())?;
        Ok(Moment::new(now, &self.zone_or_home(zone)?))
    }

    /// Convert a date and time from one time zone to another.
    #[tool(read_only, tags = ["time"])]
    fn convert_time(
        &self,
        /// Such as "2025-03-30T14:30", with or without an offset; or "14:30" for today.
        #[arg(max_len = 100)]
        time: &str,
        /// An IANA time zone such as "Europe/Oslo", or an offset. By default the time's own offset, or else the default zone.
        #[arg(max_len = 100)]
        from_zone: Option<&str>,
        /// The zone to convert to.
        #[arg(max_len = 100)]
        to_zone: &str,
    ) -> Result<Conversion, ToolError> {
        let (instant, from) = self.read(time, from_zone)?;
        Ok(Conversion {
            from: Moment::new(instant, &from),
            to: Moment::new(instant, &find_zone(to_zone)?),
        })
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Conversion {
    from: Moment,
    to: Moment,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Moment {
    time: String,
    zone: String,
    weekday: String,
    dst: bool,
}

impl Moment {
    fn new(instant: Timestamp, zone: &TimeZone) -> Self {
        let rules = zone.to_offset_info(instant);
        Self {
            time: instant.display_with_offset(rules.offset()).to_string(),
            zone: name_of(zone),
            weekday: zone.to_datetime(instant).strftime("%A").to_string(),
            dst: rules.dst().is_dst(),
        }
    }
}

/// `None` unless the text is a time of day alone. With an offset it is not, as jiff would drop that.
fn clock_time(text: &str) -> Option<Result<civil::Time, jiff::Error>> {
    let (hour, _) = text.split_once(':')?;
    let plain = text
        .chars()
        .all(|c| c.is_ascii_digit() || c == ':' || c == '.');
    plain.then(|| {
        if hour.len() == 1 {
            format!("0{text}").parse()
        } else {
            text.parse()
        }
    })
}

/// Never guesses: a time that the clocks skip is refused, and one that they repeat needs its offset.
fn resolve(
    local: DateTime,
    offset: Option<Offset>,
    zone: &TimeZone,
) -> Result<Timestamp, ToolError> {
    use AmbiguousOffset::{Fold, Gap, Unambiguous};
    let name = name_of(zone);
    let at = |offset: Offset| {
        let beyond = |_| ToolError::new(format!("{local} is too far from the present to convert."));
        offset.to_timestamp(local).map_err(beyond)
    };
    let fault = match (zone.to_ambiguous_timestamp(local).offset(), offset) {
        (Unambiguous { offset }, None) => return at(offset),
        (_, Some(offset)) => {
            let instant = at(offset)?;
            let actual = zone.to_offset(instant);
            if actual == offset {
                return Ok(instant);
            }
            let [offset, actual] = [offset, actual].map(written);
            format!(
                "The time has the offset {offset}, but {name} then has {actual}. Leave out the offset or the zone."
            )
        }
        (Gap { before, after }, None) => {
            let [before, after] = [before, after].map(written);
            format!(
                "{local} does not exist in {name}: the clocks skip it, from {before} to {after}."
            )
        }
        (Fold { before, after }, None) => {
            let [before, after] = [before, after].map(written);
            format!(
                "{local} happens twice in {name}. Send {local}{before} for the first, or {local}{after} for the second."
            )
        }
    };
    Err(ToolError::new(fault))
}

fn written(offset: Offset) -> String {
    // jiff leaves out minutes that are zero.
    match offset.to_string() {
        hours if hours.len() == 3 => hours + ":00",
        text => text,
    }
}

fn name_of(zone: &TimeZone) -> String {
    let offset = || written(zone.to_offset(Timestamp::UNIX_EPOCH));
    zone.iana_name().map_or_else(offset, str::to_owned)
}

fn find_zone(name: &str) -> Result<TimeZone, ToolError> {
    let name = name.trim().replace(' ', "_");
    fixed_zone(&name.to_ascii_uppercase())
        .or_else(|| TimeZone::get(&name).ok().filter(|zone| !zone.is_unknown()))
        .ok_or_else(|| unknown_zone(&name))
}

/// `Z`, `+05:30`, `-0800` or `UTC+2`, where a plus is east.
fn fixed_zone(name: &str) -> Option<TimeZone> {
    if name == "Z" {
        return Some(TimeZone::UTC);
    }
    let offset = name
        .strip_prefix("UTC")
        .or(name.strip_prefix("GMT"))
        .unwrap_or(name);
    let (sign, digits) = match offset.split_at_checked(1)? {
        ("+", digits) => (1, digits),
        ("-", digits) => (-1, digits),
        _ => return None,
    };
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let number = |text: &str, below| text.parse().ok().filter(|n: &u8| *n < below).map(i32::from);
    let seconds = sign * (number(hours, 24)? * 3600 + number(minutes, 60)? * 60);
    Offset::from_seconds(seconds).ok().map(TimeZone::fixed)
}

fn unknown_zone(name: &str) -> ToolError {
    let city = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let wanted = city(name);
    // Abbreviations are alike in spelling whatever their offsets, so none is ever suggested.
    let nearest = tz::db()
        .available()
        .map(|known| known.to_string())
        .filter(|known| known.contains('/') && !known.starts_with("Etc/"))
        .map(|known| {
            (
                strsim::normalized_damerau_levenshtein(&wanted, &city(&known)),
                known,
            )
        })
        .filter(|(likeness, _)| *likeness >= 0.75)
        .reduce(|best, next| if next.0 > best.0 { next } else { best });
    let hint = match nearest {
        Some((_, nearest)) => format!("Did you mean {nearest}?"),
        None => {
            "Give an IANA name such as America/Los_Angeles, or an offset such as -08:00.".to_owned()
        }
    };
    ToolError::new(format!(
        "There is no time zone `{}`. {hint}",
        name.escape_debug()
    ))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    zone: Option<String>,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<Time> {
    settings
        .zone
        .map_or(Ok(Time::new()), |zone| Time::in_zone(&zone))
}
