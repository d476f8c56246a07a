//! A component made for no host in particular, with every kind of WIT value.

use exports::example::foreign::shapes::{self, Colour, Everything, Point};

wit_bindgen::generate!({ path: "foreign.wit" });

struct Foreign;
export!(Foreign);

impl Guest for Foreign {
    fn count_vowels(text: String) -> u32 {
        text.chars().filter(|c| "aeiouAEIOU".contains(*c)).count() as u32
    }

    fn greet(first_name: String, title: Option<String>) -> String {
        match title {
            Some(title) => format!("Hello, {title} {first_name}"),
            None => format!("Hello, {first_name}"),
        }
    }

    fn divide(dividend: f64, divisor: f64) -> Result<f64, String> {
        if divisor == 0.0 { Err("cannot divide by zero".into()) } else { Ok(dividend / divisor) }
    }

    fn read_file(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| error.to_string())
    }

    fn nothing() {}
}

impl shapes::Guest for Foreign {
    fn mirror(value: Everything) -> Everything {
        value
    }

    fn locate(x: i32) -> Result<Point, Colour> {
        if x < 0 { Err(Colour::DarkGreen) } else { Ok(Point { x, y: 0, display_name: None }) }
    }
}
