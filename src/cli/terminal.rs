//! Printing lines and showing progress.
//!
//! Names and error messages can hold text from other users, so every line is made [`printable`].

use std::io::{self, Write};

use indicatif::ProgressBar;

use crate::learn::Supervisor;

/// Prints to the standard output. Unlike `println!`, it does not panic if the pipe is closed.
pub fn print_line(text: &str) -> anyhow::Result<()> {
    let line = format!("{}\n", printable(text));
    io::stdout().write_all(line.as_bytes())?;
    Ok(())
}

/// Prints to the standard error.
pub fn print_error_line(text: &str) {
    eprintln!("{}", printable(text));
}

/// Replaces all control characters but the newline, because a terminal would obey them.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// Shows the progress of work that runs in this process, such as a simulation or a backup.
impl Supervisor for ProgressBar {
    fn progress(&self, stage: &'static str, done: u64, total: u64) -> crate::error::Result<()> {
        self.set_message(stage);
        self.set_length(total);
        self.set_position(done);
        Ok(())
    }
}
