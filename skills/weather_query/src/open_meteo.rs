//! The two Open-Meteo endpoints that the skill uses, and the parts of their replies that it reads.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use skillhost_sdk::{Context, Failure, Level, RequestBuilder, Response, Result};

#[derive(Deserialize)]
pub struct Place {
    pub name: String,
    pub admin1: Option<String>,
    pub country: Option<String>,
    /// The service leaves out a number that is zero.
    #[serde(default)]
    latitude: f64,
    #[serde(default)]
    longitude: f64,
}

#[derive(Deserialize)]
pub struct Forecast {
    pub current: Current,
    pub daily: Daily,
}

#[derive(Deserialize)]
pub struct Current {
    pub time: String,
    pub weather_code: Option<u8>,
    pub temperature_2m: Option<f64>,
    pub relative_humidity_2m: Option<f64>,
    pub wind_speed_10m: Option<f64>,
}

/// A column for each variable, and a row for each day.
#[derive(Deserialize)]
pub struct Daily {
    pub time: Vec<String>,
    pub weather_code: Vec<Option<u8>>,
    pub temperature_2m_min: Vec<Option<f64>>,
    pub temperature_2m_max: Vec<Option<f64>>,
    pub precipitation_probability_max: Vec<Option<f64>>,
}

pub fn find(context: &Context, city: &str, country: Option<&str>) -> Result<Option<Place>> {
    #[derive(Deserialize)]
    struct Search {
        /// Absent when nothing matches.
        #[serde(default)]
        results: Vec<Place>,
    }

    // Names are searched in one language at a time.
    let chinese = city.contains(|c| ('\u{4e00}'..='\u{9fff}').contains(&c));
    // The service may count first and filter by country after, so it must count all that it can.
    let count = if country.is_some() { 100 } else { 1 };
    let mut request = context
        .http()
        .get("https://geocoding-api.open-meteo.com/v1/search")
        .query("name", city)
        .query("count", count)
        .query("language", if chinese { "zh" } else { "en" });
    if let Some(country) = country {
        request = request.query("countryCode", country.to_ascii_uppercase());
    }
    Ok(fetch::<Search>(context, request)?.results.into_iter().next())
}

pub fn forecast(context: &Context, place: &Place, days: u8) -> Result<Forecast> {
    let request = context
        .http()
        .get("https://api.open-meteo.com/v1/forecast")
        .query("latitude", place.latitude)
        .query("longitude", place.longitude)
        .query("timezone", "auto")
        .query("forecast_days", days)
        .query("current", "weather_code,temperature_2m,relative_humidity_2m,wind_speed_10m")
        .query(
            "daily",
            "weather_code,temperature_2m_min,temperature_2m_max,precipitation_probability_max",
        );
    fetch(context, request)
}

fn fetch<T: DeserializeOwned>(context: &Context, request: RequestBuilder<'_>) -> Result<T> {
    let response = request.send().and_then(Response::error_for_status).map_err(|error| {
        context.log(Level::Warn, error.to_string());
        Failure::user("The weather service is not answering. Try again in a minute.")
    })?;
    Ok(response.json()?)
}
