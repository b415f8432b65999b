//! The weather now and in the days ahead, from OpenWeatherMap.
//!
#![doc = include_str!("../../docs/weather.md")]

mod api;
mod report;

use std::num::NonZeroU64;
use std::time::Duration;
use std::{env, io};

use serde::Deserialize;
use tooldef::schemars::JsonSchema;
use tooldef::{AnyTool, ToolError, Toolset, toolset};

use crate::http;
use api::{Api, Place};
use report::Report;

const KEY_VARIABLE: &str = "OPENWEATHER_APPID";
/// The free forecast ends here.
const FREE_DAYS: u8 = 5;
const MOST_DAYS: u8 = 16;

/// The tool `weather`. Its key shows in no result, error or `Debug` text.
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef_toolbox::weather::{Units, Weather};
///
/// let weather = Weather::new("your-key")?.units(Units::Imperial).forecast_days(5)?;
/// let tools = ToolManager::builder().toolset(weather).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Weather {
    api: Api,
    request_type: RequestType,
    units: Units,
    country: Option<String>,
    forecast_days: u8,
    timeout: Duration,
}

/// What is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RequestType {
    /// The weather now.
    #[default]
    Weather,
    /// The days ahead.
    Forecast,
}

/// The units of temperature and wind speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Units {
    /// Degrees Celsius, and metres a second.
    #[default]
    Metric,
    /// Degrees Fahrenheit, and miles an hour.
    Imperial,
    /// Kelvin, and metres a second.
    Standard,
}

impl Units {
    fn name(self) -> &'static str {
        match self {
            Self::Metric => "metric",
            Self::Imperial => "imperial",
            Self::Standard => "standard",
        }
    }
}

impl Weather {
    /// The tool, with an OpenWeatherMap API key.
    ///
    /// # Errors
    ///
    /// If that is not of the form of a key, or TLS cannot be set up.
    pub fn new(api_key: &str) -> io::Result<Self> {
        Ok(Self {
            api: Api::new(api_key)?,
            request_type: RequestType::default(),
            units: Units::default(),
            country: None,
            forecast_days: 3,
            timeout: Duration::from_secs(10),
        })
    }

    /// The same with the key in the environment variable `OPENWEATHER_APPID`.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), and if the variable is not set.
    pub fn from_env() -> io::Result<Self> {
        let unset = |_| invalid(format!("there is no API key; set {KEY_VARIABLE}"));
        Self::new(&env::var(KEY_VARIABLE).map_err(unset)?)
    }

    /// Another base URL than `https://api.openweathermap.org/data/2.5`.
    ///
    /// # Errors
    ///
    /// If it is not an `http` or `https` URL.
    pub fn base_url(mut self, url: &str) -> io::Result<Self> {
        self.api = self.api.at(url)?;
        Ok(self)
    }

    /// What a model gets unless it says; by default the weather now.
    #[must_use]
    pub fn request_type(mut self, request_type: RequestType) -> Self {
        self.request_type = request_type;
        self
    }

    /// The units where a model names none; by default metric.
    #[must_use]
    pub fn units(mut self, units: Units) -> Self {
        self.units = units;
        self
    }

    /// The country that places are expected in where a model names none; by default any.
    ///
    /// The coordinates decide the place. A result has a note if it lies in another country.
    ///
    /// # Errors
    ///
    /// If it is not a code of two letters.
    pub fn country(mut self, code: &str) -> io::Result<Self> {
        if code.len() != 2 || !code.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return Err(invalid("`country` must be two letters, such as NO"));
        }
        self.country = Some(code.to_owned());
        Ok(self)
    }

    /// The length of a forecast where a model names none; 3 days by default.
    ///
    /// # Errors
    ///
    /// If it is not from 1 to 16.
    pub fn forecast_days(mut self, days: u8) -> io::Result<Self> {
        if !(1..=MOST_DAYS).contains(&days) {
            let fault = format!("`forecast_days` must be from 1 to {MOST_DAYS}");
            return Err(invalid(fault));
        }
        self.forecast_days = days;
        Ok(self)
    }

    /// The time for one call; 10 s by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    async fn report(&self, place: Place, days: Option<u8>) -> Result<Report, ToolError> {
        let Some(days) = days else {
            return Report::current(place, self.api.current(place).await?);
        };
        if days > FREE_DAYS
            && let Some(daily) = self.api.daily(place, days).await?
        {
            return Report::daily(place, daily);
        }
        // A wrong key and one whose plan lacks the daily forecast are refused alike. This tells them apart.
        let periods = self.api.periods(place, days.min(FREE_DAYS)).await?;
        let mut report = Report::periods(place, periods)?;
        if days > FREE_DAYS {
            report.note(format!(
                "{days} days were asked for, but the API key does not allow forecasts beyond {FREE_DAYS} days. \
                 This one ends there."
            ));
        }
        Ok(report)
    }
}

fn invalid(fault: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, fault.into())
}

impl Toolset for Weather {
    fn into_tools(self) -> Vec<AnyTool> {
        let usual = match self.request_type {
            RequestType::Weather => "the weather now",
            RequestType::Forecast => "a forecast",
        };
        let (units, days, timeout) = (self.units.name(), self.forecast_days, self.timeout);
        let more = format!("Defaults: {usual}, {units} units, {days} forecast days.");
        http::finish(Methods(self).into_tools(), timeout, &more)
    }
}

// Twins of the public enums, whose docs would otherwise be sent to a model with every request.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
#[serde(rename_all = "lowercase")]
enum AskedType {
    Weather,
    Forecast,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
#[serde(rename_all = "lowercase")]
enum AskedUnits {
    Metric,
    Imperial,
    Standard,
}

struct Methods(Weather);

#[toolset]
impl Methods {
    /// Get the current weather or a forecast for a place, by its coordinates.
    #[tool(read_only, tags = ["weather"])]
    async fn weather(
        &self,
        /// Degrees north; south is negative.
        #[arg(min = -90, max = 90, alias = "lat")]
        latitude: f64,
        /// Degrees east; west is negative.
        #[arg(min = -180, max = 180, alias = "lon")]
        longitude: f64,
        /// "weather" is the weather now.
        request_type: Option<AskedType>,
        /// "metric" is °C and m/s, "imperial" °F and mph, "standard" K and m/s.
        units: Option<AskedUnits>,
        /// The two-letter code of the country that the place should be in, as a check.
        #[arg(pattern = "^[A-Za-z]{2}$")]
        country: Option<&str>,
        /// The length of a forecast.
        #[arg(min = 1, max = MOST_DAYS)]
        forecast_days: Option<u8>,
    ) -> Result<Report, ToolError> {
        let usual = &self.0;
        let is_forecast = match request_type {
            Some(asked) => matches!(asked, AskedType::Forecast),
            None => forecast_days.is_some() || usual.request_type == RequestType::Forecast,
        };
        let days = is_forecast.then(|| forecast_days.unwrap_or(usual.forecast_days));
        let units = match units {
            Some(AskedUnits::Metric) => Units::Metric,
            Some(AskedUnits::Imperial) => Units::Imperial,
            Some(AskedUnits::Standard) => Units::Standard,
            None => usual.units,
        };
        let place = Place {
            latitude,
            longitude,
            units,
        };
        let mut report = http::within(usual.timeout, api::NAME, usual.report(place, days)).await?;
        if let Some(country) = country.or(usual.country.as_deref()) {
            report.check_country(country);
        }
        Ok(report)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    api_key: Option<String>,
    /// The environment variable that holds the key.
    api_key_env: Option<String>,
    base_url: Option<String>,
    #[serde(default)]
    request_type: RequestType,
    #[serde(default)]
    units: Units,
    country: Option<String>,
    forecast_days: Option<u8>,
    timeout_seconds: Option<NonZeroU64>,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<Weather> {
    let weather = match (settings.api_key, settings.api_key_env) {
        (None, None) => Weather::from_env()?,
        (Some(key), None) => Weather::new(&key)?,
        // The name is not quoted, in case it is the key itself.
        (None, Some(variable)) => Weather::new(&env::var(variable).map_err(|_| {
            invalid("the environment variable that `api_key_env` names is not set")
        })?)?,
        (Some(_), Some(_)) => return Err(invalid("give either `api_key` or `api_key_env`")),
    };
    let mut weather = (weather.request_type(settings.request_type)).units(settings.units);
    if let Some(url) = settings.base_url {
        weather = weather.base_url(&url)?;
    }
    if let Some(code) = settings.country {
        weather = weather.country(&code)?;
    }
    if let Some(days) = settings.forecast_days {
        weather = weather.forecast_days(days)?;
    }
    if let Some(seconds) = settings.timeout_seconds {
        weather = weather.timeout(Duration::from_secs(seconds.get()));
    }
    Ok(weather)
}
