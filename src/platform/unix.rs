//! Linux and macOS.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Resource, getrlimit, setrlimit};

/// The name of Python's interpreter.
pub const PYTHON: &str = "python3";
/// What ONNX Runtime's library needs of the system.
pub const ONNX_RUNTIME_NEEDS: &str = "macOS 14, or Linux with glibc 2.28 and libstdc++";

const OWNER_ONLY: u32 = 0o700;
const NICE_INCREMENT: i32 = 15;
/// The highest value that Linux allows.
const OOM_SCORE_ADJUSTMENT: &str = "1000";
/// One of these exists where NVIDIA's driver is installed, natively or under WSL.
const NVIDIA_DRIVER_PATHS: [&str; 3] = [
    "/dev/nvidiactl",
    "/proc/driver/nvidia",
    "/usr/lib/wsl/lib/libcuda.so.1",
];

/// Reads at `offset`, whatever other threads do with the same file.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// Whether a file could not be read because another program is using it. Unix has no such locks.
pub fn is_held_open(_: &io::Error) -> bool {
    false
}

/// Creates a folder and its parents, which only their owner may enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(OWNER_ONLY)
        .create(path)
}

/// Makes a folder's new entries survive a power loss.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Root gets a system folder, because Postgres then runs as a user who cannot enter root's home.
pub fn data_folder() -> Option<PathBuf> {
    if is_root() {
        return Some("/var/lib".into());
    }
    dirs::data_dir()
}

pub fn has_nvidia_driver() -> bool {
    NVIDIA_DRIVER_PATHS
        .iter()
        .any(|path| Path::new(path).exists())
}

/// A command that starts this program again. On Linux it is the same version even if the file has
/// been replaced, so that no child can migrate the store under its parent.
pub fn this_program() -> io::Result<Command> {
    // For a replaced file, Linux gives a path that ends in " (deleted)".
    let path = std::env::current_exe()?;
    if cfg!(target_os = "linux") && !path.exists() {
        return Ok(Command::new("/proc/self/exe"));
    }
    Ok(Command::new(path))
}

/// Keeps the terminal's Ctrl-C from a child process, so that its parent decides when it stops.
pub fn shield_from_ctrl_c(command: &mut Command) {
    command.process_group(0);
}

/// Lowers this process's claim to CPU time, where the system allows it. Only threads that start
/// afterwards inherit the priority.
pub fn lower_priority() {
    let _ = rustix::process::nice(NICE_INCREMENT);
}

/// Makes this process the first choice of Linux's out-of-memory killer.
pub fn volunteer_for_oom_killer() {
    let _ = std::fs::write("/proc/self/oom_score_adj", OOM_SCORE_ADJUSTMENT);
}

/// Gives the system the memory that C libraries have freed. glibc keeps what lies below the top of
/// its heap.
pub fn trim_c_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code)]
    // SAFETY: it takes no pointer, and locks the heap.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

/// Each connection takes a file descriptor, and the usual soft limit of 1,024 would run out long
/// before any queue is full. If it cannot be raised, the process runs with it.
pub fn raise_open_file_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}

/// Has the system close a connection whose peer takes nothing for this long. Only Linux can.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn close_if_unread(socket: &tokio::net::TcpStream, patience: Duration) {
    #[cfg(target_os = "linux")]
    {
        use nix::sys::socket::{setsockopt, sockopt};

        let _ = setsockopt(
            socket,
            sockopt::TcpUserTimeout,
            &(patience.as_millis() as u32),
        );
    }
}

/// The requests to stop: SIGINT and SIGTERM.
pub struct StopRequests {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
}

impl StopRequests {
    pub fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};

        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

/// Ends the process without running libraries' destructors, which crash if their threads still work.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` takes no pointer, and is safe to call from any thread.
    #[expect(unsafe_code)]
    unsafe {
        nix::libc::_exit(code)
    }
}
