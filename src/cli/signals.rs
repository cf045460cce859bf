//! Graceful shutdown for the commands that run until they are stopped.

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// What a shell reports for a program that Ctrl-C has killed: 128 plus the number of SIGINT.
const INTERRUPTED_EXIT_CODE: i32 = 130;

/// Returns a token that Ctrl-C or SIGTERM cancels. A second signal ends the process at once.
pub fn stop_on_signal() -> anyhow::Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let stop = CancellationToken::new();

    let token = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if token.is_cancelled() {
                std::process::exit(INTERRUPTED_EXIT_CODE);
            }
            token.cancel();
        }
    });
    Ok(stop)
}
