//! Windows. Each item is documented in `unix`.

use std::fs::File;
use std::io;
use std::os::windows::fs::FileExt;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tokio::signal::windows;
use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::System::Threading::{
    BELOW_NORMAL_PRIORITY_CLASS, CREATE_NEW_PROCESS_GROUP, GetCurrentProcess, SetPriorityClass,
};

pub const PYTHON: &str = "python";
pub const ONNX_RUNTIME_NEEDS: &str = "Microsoft's Visual C++ Redistributable for x64";

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn is_held_open(error: &io::Error) -> bool {
    let code = error.raw_os_error().map(i32::cast_unsigned);
    matches!(code, Some(ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION))
}

/// The folder inherits its parent's permissions, which are private within a user's profile.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// NTFS journals a folder's entries, and a folder cannot be opened as a file.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// The local folder, since the roaming one would be copied at each login.
pub fn data_folder() -> Option<PathBuf> {
    dirs::data_local_dir()
}

pub fn has_nvidia_driver() -> bool {
    let windows = std::env::var_os("SystemRoot");
    windows.is_some_and(|folder| Path::new(&folder).join(r"System32\nvcuda.dll").exists())
}

pub fn this_program() -> io::Result<Command> {
    Ok(Command::new(std::env::current_exe()?))
}

pub fn shield_from_ctrl_c(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub fn lower_priority() {
    // SAFETY: neither call takes a pointer, and a process's handle to itself is always valid.
    #[expect(unsafe_code)]
    unsafe {
        SetPriorityClass(GetCurrentProcess(), BELOW_NORMAL_PRIORITY_CLASS);
    }
}

/// Windows has no such killer.
pub fn volunteer_for_oom_killer() {}

/// Windows trims its heap by itself.
pub fn trim_c_heap() {}

/// Windows has no such limit.
pub fn raise_open_file_limit() {}

/// Windows has no such option.
pub fn close_if_unread(_: &tokio::net::TcpStream, _: Duration) {}

/// Ctrl-C, Ctrl-Break, the closing of the console, and the system's shutdown.
pub struct StopRequests {
    ctrl_c: windows::CtrlC,
    ctrl_break: windows::CtrlBreak,
    close: windows::CtrlClose,
    shutdown: windows::CtrlShutdown,
}

impl StopRequests {
    pub fn listen() -> io::Result<Self> {
        Ok(Self {
            ctrl_c: windows::ctrl_c()?,
            ctrl_break: windows::ctrl_break()?,
            close: windows::ctrl_close()?,
            shutdown: windows::ctrl_shutdown()?,
        })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.ctrl_c.recv() => {}
            _ = self.ctrl_break.recv() => {}
            _ = self.close.recv() => {}
            _ = self.shutdown.recv() => {}
        }
    }
}

/// Windows stops all other threads before it runs any destructor.
pub fn exit_at_once(code: i32) -> ! {
    std::process::exit(code)
}
