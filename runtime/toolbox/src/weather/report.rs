//! What the model is told: numbers, their units once, and times by the place's own clock.

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::Serialize;
use serde_json::Number;
use tooldef::ToolError;
use tooldef::schemars::JsonSchema;

use super::Units;
use super::api::{self, City, Condition, Fall, Forecast, Place, Reading};

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
pub(super) struct Report {
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    notes: Vec<String>,
    location: Location,
    units: Legend,
    #[serde(skip_serializing_if = "Option::is_none")]
    current: Option<Moment>,
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    days: Vec<Day>,
    /// Three hours each.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    periods: Vec<Moment>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Location {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    country: Option<String>,
    latitude: f64,
    longitude: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Legend {
    temperature: &'static str,
    wind: &'static str,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Moment {
    time: String,
    conditions: String,
    temperature: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    feels_like: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    humidity_percent: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wind_speed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wind_gust: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wind_from_degrees: Option<Number>,
    #[serde(flatten)]
    precipitation: Precipitation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pressure_hpa: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clouds_percent: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    visibility_m: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sunrise: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sunset: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Day {
    date: String,
    /// How much of the day the forecast covers, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    hours_covered: Option<usize>,
    conditions: String,
    temperature_min: f64,
    temperature_max: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    humidity_percent: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wind_speed: Option<f64>,
    #[serde(flatten)]
    precipitation: Precipitation,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Precipitation {
    #[serde(skip_serializing_if = "Option::is_none")]
    precipitation_chance_percent: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rain_mm: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snow_mm: Option<f64>,
}

impl Report {
    pub(super) fn current(place: Place, now: api::Current) -> Result<Self, ToolError> {
        let (reading, clock) = (now.reading, Clock::new(now.timezone)?);
        // Where the sun neither rises nor sets, the service gives 0.
        let event = |time: Option<i64>| time.filter(|time| *time != 0).map(|time| clock.time(time));
        let current = Moment {
            pressure_hpa: reading.main.pressure.clone(),
            clouds_percent: (reading.clouds.as_ref()).and_then(|clouds| clouds.all.clone()),
            visibility_m: reading.visibility.clone(),
            sunrise: event(now.sys.sunrise).transpose()?,
            sunset: event(now.sys.sunset).transpose()?,
            ..Moment::new(reading, clock, |fall| fall.in_one_hour)?
        };
        Ok(Self {
            current: Some(current),
            ..Self::new(place, now.name, now.sys.country)
        })
    }

    pub(super) fn periods(place: Place, forecast: Forecast<Reading>) -> Result<Self, ToolError> {
        let (mut report, clock) = Self::of_city(place, forecast.city)?;
        for reading in forecast.list {
            (report.periods).push(Moment::new(reading, clock, |fall| fall.in_three_hours)?);
        }
        let days = report.periods.chunk_by(|a, b| a.date() == b.date());
        report.days = days.filter_map(Day::summary).collect();
        Ok(report)
    }

    pub(super) fn daily(place: Place, forecast: Forecast<api::Day>) -> Result<Self, ToolError> {
        let (mut report, clock) = Self::of_city(place, forecast.city)?;
        for day in forecast.list {
            report.days.push(Day {
                date: clock.date(day.dt)?,
                hours_covered: None,
                conditions: described(&day.weather),
                temperature_min: day.temp.min,
                temperature_max: day.temp.max,
                humidity_percent: day.humidity,
                wind_speed: day.speed,
                precipitation: Precipitation::new(day.pop, day.rain, day.snow),
            });
        }
        Ok(report)
    }

    pub(super) fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// A wrong sign or swapped coordinates are easy slips, and the answer would look right.
    pub(super) fn check_country(&mut self, expected: &str) {
        let expected = match &*expected.to_ascii_uppercase() {
            "UK" => "GB".to_owned(),
            code => code.to_owned(),
        };
        let found = self.location.country.as_deref().unwrap_or("no country");
        if found != expected {
            self.note(format!(
                "These coordinates are in {found}, not in {expected}. Check their order and signs."
            ));
        }
    }

    fn of_city(place: Place, city: City) -> Result<(Self, Clock), ToolError> {
        let clock = Clock::new(city.timezone)?;
        Ok((Self::new(place, city.name, city.country), clock))
    }

    fn new(place: Place, name: Option<String>, country: Option<String>) -> Self {
        let (temperature, wind) = match place.units {
            Units::Metric => ("°C", "m/s"),
            Units::Imperial => ("°F", "mph"),
            Units::Standard => ("K", "m/s"),
        };
        Self {
            notes: Vec::new(),
            location: Location {
                name: name.filter(|name| !name.is_empty()),
                country: country.filter(|code| !code.is_empty()),
                latitude: place.latitude,
                longitude: place.longitude,
            },
            units: Legend { temperature, wind },
            current: None,
            days: Vec::new(),
            periods: Vec::new(),
        }
    }
}

impl Moment {
    fn new(
        reading: Reading,
        clock: Clock,
        amount: fn(Fall) -> Option<f64>,
    ) -> Result<Self, ToolError> {
        let (rain, snow) = (reading.rain.and_then(amount), reading.snow.and_then(amount));
        Ok(Self {
            time: clock.time(reading.dt)?,
            conditions: described(&reading.weather),
            temperature: reading.main.temp,
            feels_like: reading.main.feels_like,
            humidity_percent: reading.main.humidity,
            wind_speed: reading.wind.speed,
            wind_gust: reading.wind.gust,
            wind_from_degrees: reading.wind.deg,
            precipitation: Precipitation::new(reading.pop, rain, snow),
            ..Self::default()
        })
    }

    fn date(&self) -> &str {
        self.time.split('T').next().unwrap_or_default()
    }
}

impl Day {
    /// The extremes and sums of one date's periods, and their most frequent conditions.
    fn summary(periods: &[Moment]) -> Option<Self> {
        let values = |value: fn(&Moment) -> Option<f64>| periods.iter().filter_map(value);
        let sum = |value| {
            let sum = values(value).reduce(|a, b| a + b)?;
            Some((sum * 100.0).round() / 100.0)
        };
        let alike = |a: &&Moment| {
            periods
                .iter()
                .filter(|b| a.conditions == b.conditions)
                .count()
        };
        let chances = periods.iter().map(|period| &period.precipitation);
        Some(Self {
            date: periods.first()?.date().to_owned(),
            hours_covered: Some(periods.len() * 3).filter(|hours| *hours < 24),
            conditions: periods.iter().rev().max_by_key(alike)?.conditions.clone(),
            temperature_min: values(|period| Some(period.temperature)).reduce(f64::min)?,
            temperature_max: values(|period| Some(period.temperature)).reduce(f64::max)?,
            humidity_percent: None,
            wind_speed: values(|period| period.wind_speed).reduce(f64::max),
            precipitation: Precipitation {
                precipitation_chance_percent: chances
                    .filter_map(|chance| chance.precipitation_chance_percent)
                    .max(),
                rain_mm: sum(|period| period.precipitation.rain_mm),
                snow_mm: sum(|period| period.precipitation.snow_mm),
            },
        })
    }
}

impl Precipitation {
    fn new(chance: Option<f64>, rain_mm: Option<f64>, snow_mm: Option<f64>) -> Self {
        let percent = |chance: f64| (chance.clamp(0.0, 1.0) * 100.0).round() as u8;
        Self {
            precipitation_chance_percent: chance.map(percent),
            rain_mm,
            snow_mm,
        }
    }
}

fn described(conditions: &[Condition]) -> String {
    let first = conditions.iter().take(4).map(|one| &*one.description);
    first.collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Copy)]
struct Clock(Offset);

impl Clock {
    fn new(seconds_east: Option<i32>) -> Result<Self, ToolError> {
        let offset = Offset::from_seconds(seconds_east.unwrap_or_default());
        offset.map(Self).map_err(impossible)
    }

    fn time(self, second: i64) -> Result<String, ToolError> {
        let instant = Timestamp::from_second(second).map_err(impossible)?;
        Ok(instant.display_with_offset(self.0).to_string())
    }

    fn date(self, second: i64) -> Result<String, ToolError> {
        let instant = Timestamp::from_second(second).map_err(impossible)?;
        Ok(self.0.to_datetime(instant).date().to_string())
    }
}

fn impossible(cause: jiff::Error) -> ToolError {
    ToolError::new(format!("{} sent an impossible time.", api::NAME)).with_source(cause)
}
