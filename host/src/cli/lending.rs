//! `--secret`: a caller's secret, which is never on the command line.

use crate::call::Lent;
use crate::error::Error;
use crate::permissions::Variable;

#[derive(clap::Args)]
pub(super) struct Lending {
    /// Lend the value of this variable as the secret of that name, if it is `from: caller` (repeatable)
    #[arg(long = "secret", value_name = "NAME")]
    names: Vec<String>,
}

impl Lending {
    pub fn lent(&self) -> Result<Lent, Error> {
        let mut lent = Lent::default();
        for name in &self.names {
            // Neither message quotes it, since it may be the value.
            let advice = "--secret takes the name of a variable that holds the value";
            name.parse::<Variable>().map_err(|_| Error::Invalid(advice.to_owned()))?;
            let value = std::env::var(name)
                .map_err(|_| Error::Invalid(format!("{advice}, and one is not set")))?;
            lent.add(name.clone(), value.trim_end_matches(['\r', '\n']).to_owned());
        }
        Ok(lent)
    }
}
