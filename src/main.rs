#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread exists yet.
    #[expect(unsafe_code)]
    unsafe {
        // ONNX Runtime reads this before its API can be asked to stay silent.
        std::env::set_var("ORT_DISABLE_TELEMETRY", "1");
        // It allocates through glibc, where each thread that loads a model would keep that model's memory.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
    meltwatch::cli::main()
}
