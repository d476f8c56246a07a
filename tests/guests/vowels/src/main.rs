//! The benchmark's small skill, as a WASI command.

mod count;

use std::io;

fn main() -> io::Result<()> {
    println!("{}", count::vowels(&io::read_to_string(io::stdin())?)?);
    Ok(())
}
