//! The weather tool, against a stand-in server.

use std::time::Duration;

use serde_json::{Value, json};
use tooldef_toolbox::load_with;
use tooldef_toolbox::weather::Weather;

use crate::stand_in::{Reply, Request, StandIn};
use crate::user::User;

const TOOL: &str = "weather";
const KEY: &str = "0123456789abcdef0123456789abcdef";
/// 2025-01-10T15:00Z.
const START: i64 = 1_736_521_200;

fn oslo(more: Value) -> Value {
    let mut arguments = json!({"latitude": 59.91, "longitude": 10.75});
    (arguments.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
    arguments
}

fn weather(service: &StandIn) -> Weather {
    let weather = Weather::new(KEY).unwrap();
    weather.base_url(&service.url("/data/2.5")).unwrap()
}

fn sky(description: &str) -> Value {
    json!([{"id": 600, "main": "Snow", "description": description, "icon": "13d"}])
}

fn refusal() -> Reply {
    Reply::json(401, json!({"cod": 401, "message": "Invalid API key."}))
}

fn paid_plan(request: &Request) -> Reply {
    let count = request
        .line
        .split('&')
        .find_map(|pair| pair.strip_prefix("cnt="));
    let count: i64 = count.map_or(0, |count| count.parse().unwrap());
    let forecast = |entry: fn(i64) -> Value| {
        let city = json!({"id": 1, "name": "Oslo", "country": "NO", "timezone": 3600});
        let list: Vec<_> = (0..count).map(entry).collect();
        json!({"cod": "200", "message": 0, "cnt": count, "list": list, "city": city})
    };
    let body = match request.path() {
        "/data/2.5/weather" => json!({
            "coord": {"lon": 10.75, "lat": 59.91}, "weather": sky("light snow"), "base": "stations",
            "main": {"temp": -3.5, "feels_like": -8.25, "temp_min": -4, "temp_max": -2, "pressure": 1003, "humidity": 88},
            "visibility": 4200, "wind": {"speed": 4.1, "deg": 20, "gust": 7.5}, "snow": {"1h": 0.4},
            "clouds": {"all": 100}, "dt": START, "timezone": 3600, "id": 1, "name": "Oslo", "cod": 200,
            "sys": {"country": "NO", "sunrise": START - 24_600, "sunset": START - 1500},
        }),
        "/data/2.5/forecast" => forecast(|n| {
            json!({
                "dt": START + n * 10_800, "main": {"temp": -n, "humidity": 80},
                "weather": sky(if n == 0 { "mist" } else { "snow" }), "wind": {"speed": n},
                "pop": 0.29, "snow": {"3h": 0.1}, "sys": {"pod": "n"},
            })
        }),
        "/data/2.5/forecast/daily" => forecast(|n| {
            json!({
                "dt": START + n * 86_400, "temp": {"day": 1, "min": -2.5, "max": 1.5}, "feels_like": {"day": -1},
                "humidity": 70, "weather": sky("sleet"), "speed": 3.5, "deg": 90, "pop": 1, "rain": 2.25,
            })
        }),
        other => panic!("{other}"),
    };
    Reply::json(200, body)
}

fn asked(path: &str, more: &str) -> String {
    format!("GET /data/2.5/{path}?lat=59.91&lon=10.75&units={more}&appid={KEY}")
}

#[tokio::test]
async fn the_weather_now() {
    let service = StandIn::start(paid_plan).await;
    let user = User::of(weather(&service));
    let expected = json!({
        "location": {"name": "Oslo", "country": "NO", "latitude": 59.91, "longitude": 10.75},
        "units": {"temperature": "°C", "wind": "m/s"},
        "current": {
            "time": "2025-01-10T16:00:00+01:00", "conditions": "light snow", "temperature": -3.5, "feels_like": -8.25,
            "humidity_percent": 88, "wind_speed": 4.1, "wind_gust": 7.5, "wind_from_degrees": 20, "snow_mm": 0.4,
            "pressure_hpa": 1003, "clouds_percent": 100, "visibility_m": 4200,
            "sunrise": "2025-01-10T09:10:00+01:00", "sunset": "2025-01-10T15:35:00+01:00",
        },
    });
    assert_eq!(
        user.json(TOOL, oslo(json!({"country": "no"}))).await,
        expected
    );
    let kelvin = user
        .json(TOOL, oslo(json!({"units": "standard", "country": "SE"})))
        .await;
    assert_eq!(kelvin["units"]["temperature"], "K");
    assert!(
        kelvin["notes"][0]
            .as_str()
            .unwrap()
            .contains("in NO, not in SE")
    );
    assert_eq!(
        service.lines(),
        [asked("weather", "metric"), asked("weather", "standard")]
    );
}

#[tokio::test]
async fn a_place_at_sea_in_the_polar_night_has_little_to_tell() {
    let sparse =
        json!({"main": {"temp": -30}, "dt": START, "name": "", "sys": {"sunrise": 0, "sunset": 0}});
    let service = StandIn::always(Reply::json(200, sparse)).await;
    let pole = json!({"latitude": 90, "longitude": -180});
    let report = User::of(weather(&service)).json(TOOL, pole).await;
    assert_eq!(
        report["location"],
        json!({"latitude": 90.0, "longitude": -180.0})
    );
    let current =
        json!({"time": "2025-01-10T15:00:00+00:00", "conditions": "", "temperature": -30.0});
    assert_eq!(report["current"], current);
}

#[tokio::test]
async fn up_to_five_days_come_in_periods_summed_by_local_date() {
    let service = StandIn::start(paid_plan).await;
    let user = User::of(weather(&service));
    let report = user
        .json(TOOL, oslo(json!({"request_type": "forecast"})))
        .await;
    assert_eq!(report["periods"].as_array().unwrap().len(), 24);
    assert_eq!(report["periods"][3]["time"], "2025-01-11T01:00:00+01:00");
    let first = json!({
        "date": "2025-01-10", "hours_covered": 9, "conditions": "snow", "temperature_min": -2.0,
        "temperature_max": 0.0, "wind_speed": 2.0, "precipitation_chance_percent": 29, "snow_mm": 0.3,
    });
    assert_eq!(report["days"][0], first);
    assert_eq!(report["days"][1].get("hours_covered"), None);
    user.json(TOOL, oslo(json!({"forecast_days": 5}))).await;
    let lines = ["metric&cnt=24", "metric&cnt=40"].map(|more| asked("forecast", more));
    assert_eq!(service.lines(), lines);
}

#[tokio::test]
async fn more_days_come_from_the_daily_forecast_if_the_key_allows() {
    let service = StandIn::start(paid_plan).await;
    let days = |count: u8| oslo(json!({"request_type": "forecast", "forecast_days": count}));
    let report = User::of(weather(&service)).json(TOOL, days(16)).await;
    let last = json!({
        "date": "2025-01-25", "conditions": "sleet", "temperature_min": -2.5, "temperature_max": 1.5,
        "humidity_percent": 70, "wind_speed": 3.5, "precipitation_chance_percent": 100, "rain_mm": 2.25,
    });
    assert_eq!((&report["days"][15], report.get("notes")), (&last, None));
    assert_eq!(service.lines(), [asked("forecast/daily", "metric&cnt=16")]);

    let free = StandIn::start(|request| match request.path() {
        "/data/2.5/forecast/daily" => refusal(),
        _ => paid_plan(request),
    })
    .await;
    let report = User::of(weather(&free)).json(TOOL, days(6)).await;
    assert!(
        report["notes"][0]
            .as_str()
            .unwrap()
            .contains("does not allow forecasts beyond 5 days")
    );
    assert_eq!(report["periods"].as_array().unwrap().len(), 40);

    let wrong = StandIn::always(refusal()).await;
    User::of(weather(&wrong))
        .refused(TOOL, days(6), "refused the API key")
        .await;
}

#[tokio::test]
async fn bad_arguments_are_refused_before_any_request() {
    let service = StandIn::start(paid_plan).await;
    let user = User::of(weather(&service));
    for (name, value) in [
        ("latitude", json!(90.01)),
        ("latitude", json!(-91)),
        ("longitude", json!(180.5)),
        ("longitude", json!(-181)),
        ("forecast_days", json!(0)),
        ("forecast_days", json!(17)),
        ("units", json!("kelvin")),
        ("request_type", json!("history")),
        ("country", json!("Norway")),
    ] {
        user.refused(TOOL, oslo(json!({name: value})), name).await;
    }
    assert_eq!(service.lines(), [""; 0]);
}

#[tokio::test]
async fn no_failure_shows_the_key() {
    let echo = format!("No route for ?appid={KEY}");
    let escaped = format!(r#"{{"message": "\u0030{}"}}"#, &KEY[1..]);
    let late = format!("{}{KEY}", "a".repeat(280));
    let limited = Reply::json(429, json!({"cod": 429, "message": "Blocked for now."}));
    let timeless = json!({"main": {"temp": 1}, "dt": i64::MAX});
    for (reply, cause, transient, wait) in [
        (refusal(), "refused the API key", false, None),
        (
            limited.header("retry-after", "30"),
            "Blocked for now.",
            true,
            Some(30),
        ),
        (Reply::new(502, &*echo), "502", true, None),
        (
            Reply::json(404, json!({"cod": "404", "message": echo})),
            "appid=[key]",
            false,
            None,
        ),
        (Reply::new(400, escaped), "It said: [key]", false, None),
        (
            Reply::json(400, json!({"message": late})),
            "a[key]",
            false,
            None,
        ),
        (
            Reply::new(301, "").header("location", &format!("/?{KEY}")),
            "301",
            false,
            None,
        ),
        (
            Reply::json(200, json!({"dt": KEY})),
            "cannot be read",
            false,
            None,
        ),
        (Reply::json(200, timeless), "impossible time", false, None),
        (Reply::new(200, &*echo), "not JSON", false, None),
        (
            Reply::new(200, "{").header("content-length", "9"),
            "failed",
            true,
            None,
        ),
        (Reply::garbage(), "failed", true, None),
    ] {
        let service = StandIn::always(reply).await;
        let tool = weather(&service);
        let error = User::once(tool.clone())
            .error(TOOL, oslo(json!({})), cause)
            .await;
        let shown = format!("{tool:?} {error} {error:?} {:?}", error.source());
        assert!(!shown.contains(&KEY[..10]), "{shown}");
        assert_eq!(error.is_transient(), transient, "{cause}");
        assert_eq!(error.retry_after(), wait.map(Duration::from_secs));
        assert_eq!(service.lines().len(), 1);
    }
    let slow = StandIn::always(Reply::new(200, "{").stalling()).await;
    let user = User::once(weather(&slow).timeout(Duration::from_millis(50)));
    user.refused(TOOL, oslo(json!({})), "within 50ms").await;
}

#[tokio::test]
async fn it_loads_by_name_with_settings() {
    let service = StandIn::start(paid_plan).await;
    let base_url = service.url("/data/2.5/");
    let settings = json!({
        "api_key": KEY, "base_url": base_url, "request_type": "forecast", "units": "imperial",
        "country": "US", "forecast_days": 1, "timeout_seconds": 30,
    });
    let report = User::of(load_with("Weather", settings).unwrap())
        .json(TOOL, oslo(json!({})))
        .await;
    assert_eq!(report["units"], json!({"temperature": "°F", "wind": "mph"}));
    assert!(report["notes"][0].as_str().unwrap().contains("not in US"));
    assert_eq!(service.lines(), [asked("forecast", "imperial&cnt=8")]);

    // Cargo sets this variable for tests.
    let settings = json!({"api_key_env": "CARGO_PKG_NAME", "base_url": base_url});
    User::of(load_with(TOOL, settings).unwrap())
        .json(TOOL, oslo(json!({})))
        .await;
    assert!(service.lines()[1].ends_with("&appid=tooldef-toolbox"));

    for (settings, cause) in [
        (json!({"api_key_env": KEY}), "is not set"),
        (json!({"api_key": format!("{KEY}&x")}), "letters, digits"),
        (json!({"api_key": KEY, "api_key_env": "A"}), "either"),
        (json!({"api_key": KEY, "forecast_days": 17}), "from 1 to 16"),
        (json!({"api_key": KEY, "country": "USA"}), "two letters"),
        (json!({"api_key": KEY, "base_url": KEY}), "base URL"),
    ] {
        let error = load_with(TOOL, settings).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains(KEY), "{error}");
    }
}
