//! The probe as a WASI command. Its steps are listed in `steps/src/lib.rs`.

use std::io;
use std::process::ExitCode;

use serde_json::json;
use steps::Stop;

fn main() -> io::Result<ExitCode> {
    let arguments = io::read_to_string(io::stdin())?;
    match steps::run(&arguments, |step| panic!("no step is called {:?}", step.text("op"))) {
        Ok(result) => {
            println!("{result}");
            return Ok(ExitCode::SUCCESS);
        }
        Err(Stop::User(message)) => println!("{}", json!({"error": message})),
        Err(Stop::Internal(message) | Stop::Raw(message) | Stop::Refused { message, .. }) => {
            eprintln!("{message}");
        }
    }
    Ok(ExitCode::FAILURE)
}
