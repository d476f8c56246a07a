//! The scripts that an instruction skill ships: what a call asks for, what each script needs, and
//! what the caller gets back.

mod javascript;
mod output;
mod paths;
mod places;
mod python;
mod request;
mod requirements;
mod runner;
mod survey;
#[cfg(test)]
mod tests;

pub(crate) use self::output::{Capture, Finished, Made, has_failed};
pub(crate) use self::places::*;
pub(crate) use self::request::{RUN_SCRIPT, Request, is_asked_for, parameters, without_blanks};
pub(crate) use self::requirements::Requirements;
pub(crate) use self::runner::Runner;
pub(crate) use self::survey::{Assessment, Survey};
