//! The tools for dates and times.

use jiff::Timestamp;
use serde_json::json;
use tooldef_toolbox::time::Time;
use tooldef_toolbox::{CatalogErrorKind, load, load_with};

use crate::user::User;

#[tokio::test]
async fn the_current_time_is_now_in_the_zone_asked_for() {
    let user = User::of(load_with("time", json!({"zone": "Asia/Tokyo"})).unwrap());
    for (arguments, zone, offset) in [
        (json!({}), "Asia/Tokyo", "+09:00"),
        (
            json!({"zone": "asia/kathmandu"}),
            "Asia/Kathmandu",
            "+05:45",
        ),
        (json!({"timezone": "UTC"}), "UTC", "+00:00"),
        (json!({"zone": "GMT+2"}), "+02:00", "+02:00"),
        (json!({"zone": "-0330"}), "-03:30", "-03:30"),
    ] {
        let before = Timestamp::now().as_second();
        let now = user.json("current_time", arguments).await;
        let time = now["time"].as_str().unwrap();
        let second = time.parse::<Timestamp>().unwrap().as_second();
        assert!((before..=Timestamp::now().as_second()).contains(&second));
        assert!(time.ends_with(offset) && now["zone"] == zone, "{now}");
    }
}

#[tokio::test]
async fn a_conversion_follows_each_zones_rules() {
    let user = User::of(load("time").unwrap());
    let arguments = json!({"time": "2024-03-15T23:30", "from_zone": "America/New York", "to_zone": "Europe/Oslo"});
    assert_eq!(
        user.json("convert_time", arguments).await,
        json!({
            "from": {"time": "2024-03-15T23:30:00-04:00", "zone": "America/New_York", "weekday": "Friday", "dst": true},
            "to": {"time": "2024-03-16T04:30:00+01:00", "zone": "Europe/Oslo", "weekday": "Saturday", "dst": false},
        })
    );
    for (time, zone, utc) in [
        ("2024-07-01 12:00", None, "2024-07-01T12:00:00+00:00"),
        (
            "2024-07-01",
            Some("Europe/Oslo"),
            "2024-06-30T22:00:00+00:00",
        ),
        (
            "2024-07-01T12:00:00.5Z",
            None,
            "2024-07-01T12:00:00.5+00:00",
        ),
        ("2024-07-01T12:00+05:30", None, "2024-07-01T06:30:00+00:00"),
        (
            "2024-07-01T12:00[Asia/Tokyo]",
            None,
            "2024-07-01T03:00:00+00:00",
        ),
        (
            "2024-10-27T02:30+01:00",
            Some("Europe/Oslo"),
            "2024-10-27T01:30:00+00:00",
        ),
        ("9:15", Some("Asia/Tokyo"), "T00:15:00+00:00"),
    ] {
        let arguments = json!({"time": time, "from_zone": zone, "to_zone": "UTC"});
        let answer = user.json("convert_time", arguments).await;
        assert!(
            answer["to"]["time"].as_str().unwrap().ends_with(utc),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn nothing_is_guessed() {
    let user = User::of(Time::new());
    for (time, zone, cause) in [
        ("2024-03-31T02:30", "Europe/Oslo", "the clocks skip it"),
        (
            "2024-10-27T02:30",
            "Europe/Oslo",
            "2024-10-27T02:30:00+02:00 for the first",
        ),
        ("2024-07-01T12:00Z", "Europe/Oslo", "then has +02:00"),
        (
            "2024-07-01T12:00[Asia/Tokyo]",
            "Europe/Oslo",
            "another zone",
        ),
        ("2023-02-29T12:00", "UTC", "Cannot read"),
        ("12:00+05:00", "UTC", "Cannot read"),
        ("25:00", "UTC", "Cannot read"),
        ("3:00 PM", "UTC", "Cannot read the time. Write it as"),
        ("2024-02-30", "UTC", "1..=29"),
        ("next Friday", "UTC", "Write it as"),
        ("9999-12-31T23:59", "UTC", "too far"),
        ("12:00", "Tokyo", "Did you mean Asia/Tokyo?"),
        ("12:00", "Europe/Olso", "Did you mean Europe/Oslo?"),
        ("12:00", "PST", "Give an IANA name"),
        ("12:00", "+25:00", "no time zone"),
        ("12:00", "+é1", "no time zone"),
        ("12:00", "Etc/Unknown", "no time zone"),
        ("12:00", "", "no time zone"),
    ] {
        let arguments = json!({"time": time, "from_zone": zone, "to_zone": "UTC"});
        user.refused("convert_time", arguments, cause).await;
    }
    let error = load_with("time", json!({"zone": "Mars"})).unwrap_err();
    assert_eq!(error.kind(), CatalogErrorKind::Setup);
}
