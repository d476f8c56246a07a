//! Approval at the terminal.

use std::io::{self, BufRead, IsTerminal, Write};

use crate::call::ApprovalRequest;
use crate::text;

/// It asks on `/dev/tty`, since stdin may be carrying a model's message.
pub(super) async fn ask_at_terminal(request: ApprovalRequest) -> bool {
    /// The calls of a batch ask one at a time.
    static TERMINAL: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let ask = move || -> io::Result<bool> {
        let _turn = TERMINAL.lock();
        let mut terminal = std::fs::File::options().read(true).write(true).open("/dev/tty")?;
        let ApprovalRequest { skill, version, user, arguments } = request;
        let user = user.map(|user| format!(" for {user}")).unwrap_or_default();
        let question = format!("Run {skill} {version}{user} with {arguments}? [y/N] ");
        terminal.write_all(text::printable(&question).as_bytes())?;
        let mut answer = String::new();
        io::BufReader::new(terminal).read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    };
    io::stderr().is_terminal() && matches!(tokio::task::spawn_blocking(ask).await, Ok(Ok(true)))
}
