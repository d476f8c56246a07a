//! The benchmark's small skill.

mod count;

wit_bindgen::generate!({ path: "../../../wit", world: "skill" });

/// The benchmark overwrites these bytes in the built file with a name, padded with spaces.
static NAME: [u8; 32] = *b"VOWELS_NAME_MARKER______________";

struct Vowels;
export!(Vowels);

impl Guest for Vowels {
    fn name() -> String {
        String::from_utf8_lossy(std::hint::black_box(&NAME)).trim_end().to_owned()
    }

    fn run(arguments: String) -> Result<String, Failure> {
        count::vowels(&arguments).map_err(|error| Failure::Internal(error.to_string()))
    }
}
