//! The `meltwatch` program. It sets up the process, and leaves all else to the library.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread exists yet.
    #[expect(unsafe_code)]
    unsafe {
        // ONNX Runtime reads this variable before its API can be used to turn telemetry off.
        std::env::set_var("ORT_DISABLE_TELEMETRY", "1");

        // ONNX Runtime allocates with glibc's malloc, which by default has an arena for each
        // thread. Every thread that loads a model would then keep that model's memory.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
    meltwatch::cli::main()
}
