//! The weather in a city, from Open-Meteo, which needs no key for non-commercial use.

mod open_meteo;

use serde::{Deserialize, Serialize};
use skillhost_sdk::{Context, Failure, Result};

skillhost_sdk::export!(run);

#[derive(Deserialize)]
struct Params {
    city: String,
    country: Option<String>,
    days: u8,
}

#[derive(Serialize)]
struct Weather {
    city: String,
    region: Option<String>,
    country: Option<String>,
    current: Now,
    forecast: Vec<Day>,
    /// The data's licence asks for this credit.
    source: &'static str,
}

#[derive(Serialize)]
struct Now {
    local_time: String,
    conditions: &'static str,
    temperature_c: Option<f64>,
    humidity_percent: Option<f64>,
    wind_km_h: Option<f64>,
}

#[derive(Serialize)]
struct Day {
    date: String,
    conditions: &'static str,
    min_c: Option<f64>,
    max_c: Option<f64>,
    precipitation_chance_percent: Option<f64>,
}

fn run(context: &Context, params: Params) -> Result<Weather> {
    let city = params.city.trim();
    let place = open_meteo::find(context, city, params.country.as_deref())?.ok_or_else(|| {
        Failure::user(format!("No city is called {city}. Try its name alone, or in English."))
    })?;
    let open_meteo::Forecast { current, daily } =
        open_meteo::forecast(context, &place, params.days)?;
    let forecast = daily.time.into_iter().enumerate().map(|(day, date)| Day {
        date,
        conditions: conditions(on(day, &daily.weather_code)),
        min_c: on(day, &daily.temperature_2m_min),
        max_c: on(day, &daily.temperature_2m_max),
        precipitation_chance_percent: on(day, &daily.precipitation_probability_max),
    });
    Ok(Weather {
        city: place.name,
        region: place.admin1,
        country: place.country,
        current: Now {
            local_time: current.time,
            conditions: conditions(current.weather_code),
            temperature_c: current.temperature_2m,
            humidity_percent: current.relative_humidity_2m,
            wind_km_h: current.wind_speed_10m,
        },
        forecast: forecast.collect(),
        source: "Open-Meteo.com",
    })
}

fn on<T: Copy>(day: usize, column: &[Option<T>]) -> Option<T> {
    column.get(day).copied().flatten()
}

/// Puts a WMO weather code into words.
fn conditions(code: Option<u8>) -> &'static str {
    match code {
        Some(0) => "clear",
        Some(1) => "mainly clear",
        Some(2) => "partly cloudy",
        Some(3) => "overcast",
        Some(45 | 48) => "fog",
        Some(51 | 53 | 55) => "drizzle",
        Some(56 | 57 | 66 | 67) => "freezing rain",
        Some(61 | 63) => "rain",
        Some(65) => "heavy rain",
        Some(71 | 73 | 77) => "snow",
        Some(75) => "heavy snow",
        Some(80..=82) => "rain showers",
        Some(85 | 86) => "snow showers",
        Some(95) => "thunderstorm",
        Some(96 | 99) => "thunderstorm with hail",
        _ => "unknown",
    }
}
