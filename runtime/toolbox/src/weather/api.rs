//! OpenWeatherMap's requests and answers. The key goes no further than this file.

use std::{fmt, io};

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};
use tooldef::ToolError;

use super::{Units, invalid};
use crate::http::{self, Service};

pub(super) const NAME: &str = "OpenWeatherMap";
const BASE_URL: &str = "https://api.openweathermap.org/data/2.5";
const PERIODS_A_DAY: u8 = 8;

#[derive(Clone)]
pub(super) struct Api {
    service: Service,
    key: String,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) latitude: f64,
    pub(super) longitude: f64,
    pub(super) units: Units,
}

impl Api {
    pub(super) fn new(key: &str) -> io::Result<Self> {
        let key = key.trim().to_owned();
        // Such a key is spelt the same in a URL, so there is one spelling to hide.
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        if key.is_empty() || !key.bytes().all(plain) {
            return Err(invalid(
                "the API key is empty, or has other than letters, digits, `-` and `_`",
            ));
        }
        let service = Service::new(NAME, BASE_URL)?;
        Ok(Self { service, key })
    }

    pub(super) fn at(self, base_url: &str) -> io::Result<Self> {
        let service = Service::new(NAME, base_url)?;
        Ok(Self { service, ..self })
    }

    pub(super) async fn current(&self, place: Place) -> Result<Current, ToolError> {
        self.get("weather", place, None).await?.ok_or_else(bad_key)
    }

    pub(super) async fn periods(
        &self,
        place: Place,
        days: u8,
    ) -> Result<Forecast<Reading>, ToolError> {
        let forecast = self.list("forecast", place, days * PERIODS_A_DAY).await?;
        forecast.ok_or_else(bad_key)
    }

    /// `None` if the key does not allow it.
    pub(super) async fn daily(
        &self,
        place: Place,
        days: u8,
    ) -> Result<Option<Forecast<Day>>, ToolError> {
        self.list("forecast/daily", place, days).await
    }

    async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        place: Place,
        count: u8,
    ) -> Result<Option<Forecast<T>>, ToolError> {
        let mut forecast: Option<Forecast<T>> = self.get(path, place, Some(count)).await?;
        if let Some(Forecast { list, .. }) = &mut forecast {
            list.truncate(count.into());
            if list.is_empty() {
                return Err(ToolError::new(format!("{NAME} sent an empty forecast.")));
            }
        }
        Ok(forecast)
    }

    /// `None` if the key is refused.
    async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        place: Place,
        count: Option<u8>,
    ) -> Result<Option<T>, ToolError> {
        let [latitude, longitude] = [place.latitude, place.longitude].map(|n| n.to_string());
        let count = count.map(|count| count.to_string());
        let mut query = vec![
            ("lat", &*latitude),
            ("lon", &longitude),
            ("units", place.units.name()),
        ];
        query.extend(count.as_deref().map(|count| ("cnt", count)));
        query.push(("appid", &self.key));
        let request = self.service.request(Method::GET, path, &query);
        let answer = self.service.send(request).await?;
        let body = serde_json::from_slice(&answer.body).map(|mut body: Value| {
            self.clean(&mut body);
            body
        });
        match answer.status {
            StatusCode::UNAUTHORIZED => Ok(None),
            status if status.is_success() => {
                let body = body.map_err(|_| answer.unreadable("it is not JSON"))?;
                let read = serde_path_to_error::deserialize(body).map(Some);
                // The path may hold the answer's own keys.
                read.map_err(|e| answer.unreadable(e.to_string().replace(&self.key, "[key]")))
            }
            _ => {
                let body = body.unwrap_or_default();
                Err(answer.failure(body["message"].as_str().unwrap_or_default()))
            }
        }
    }

    /// Bounds each text and takes the key out of it, since a gateway may quote the request.
    fn clean(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = http::line(&text.replace(&self.key, "[key]"), 300),
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.clean(field)),
            _ => {}
        }
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.service.fmt(f)
    }
}

fn bad_key() -> ToolError {
    ToolError::new(format!(
        "{NAME} refused the API key, which is wrong or not active yet. Only the host can mend that."
    ))
}

// The service leaves out whatever it did not measure, so nearly all is optional.

#[derive(Deserialize)]
pub(super) struct Current {
    #[serde(flatten)]
    pub(super) reading: Reading,
    pub(super) name: Option<String>,
    pub(super) timezone: Option<i32>,
    #[serde(default)]
    pub(super) sys: System,
}

#[derive(Default, Deserialize)]
pub(super) struct System {
    pub(super) country: Option<String>,
    pub(super) sunrise: Option<i64>,
    pub(super) sunset: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct Forecast<T> {
    pub(super) list: Vec<T>,
    #[serde(default)]
    pub(super) city: City,
}

#[derive(Default, Deserialize)]
pub(super) struct City {
    pub(super) name: Option<String>,
    pub(super) country: Option<String>,
    /// Seconds east of UTC.
    pub(super) timezone: Option<i32>,
}

/// The weather now, or in three hours of a forecast.
#[derive(Deserialize)]
pub(super) struct Reading {
    pub(super) dt: i64,
    pub(super) main: Main,
    #[serde(default)]
    pub(super) weather: Vec<Condition>,
    #[serde(default)]
    pub(super) wind: Wind,
    pub(super) clouds: Option<Clouds>,
    pub(super) visibility: Option<Number>,
    /// The probability of precipitation, from 0 to 1.
    pub(super) pop: Option<f64>,
    pub(super) rain: Option<Fall>,
    pub(super) snow: Option<Fall>,
}

#[derive(Deserialize)]
pub(super) struct Main {
    pub(super) temp: f64,
    pub(super) feels_like: Option<f64>,
    pub(super) pressure: Option<Number>,
    pub(super) humidity: Option<Number>,
}

#[derive(Deserialize)]
pub(super) struct Condition {
    pub(super) description: String,
}

#[derive(Default, Deserialize)]
pub(super) struct Wind {
    pub(super) speed: Option<f64>,
    pub(super) deg: Option<Number>,
    pub(super) gust: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Clouds {
    pub(super) all: Option<Number>,
}

#[derive(Deserialize)]
pub(super) struct Fall {
    #[serde(rename = "1h")]
    pub(super) in_one_hour: Option<f64>,
    #[serde(rename = "3h")]
    pub(super) in_three_hours: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Day {
    pub(super) dt: i64,
    pub(super) temp: Range,
    #[serde(default)]
    pub(super) weather: Vec<Condition>,
    pub(super) humidity: Option<Number>,
    pub(super) speed: Option<f64>,
    pub(super) pop: Option<f64>,
    pub(super) rain: Option<f64>,
    pub(super) snow: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Range {
    pub(super) min: f64,
    pub(super) max: f64,
}
