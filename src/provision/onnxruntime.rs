//! The ONNX Runtime library, taken from Microsoft's own Python wheel.
//!
//! pip fetches the wheel, because it honours a plant's mirror settings. Python runs nothing else.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

pub const VERSION: &str = "1.32.0";

/// Operating system, architecture and whether it has CUDA; then the wheel's platform and SHA-256.
/// Each is the wheel for CPython 3.11, whose library needs no Python.
const WHEELS: [((&str, &str, bool), &str, &str); 5] = [
    (
        ("linux", "x86_64", false),
        "manylinux_2_28_x86_64",
        "5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d",
    ),
    (
        ("linux", "x86_64", true),
        "manylinux_2_28_x86_64",
        "04d62a0c3df806ece84aa0021b5a5fa7f0ec4a677e96703fb6d7b64c49f12580",
    ),
    (
        ("linux", "aarch64", false),
        "manylinux_2_28_aarch64",
        "2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c",
    ),
    (
        ("linux", "aarch64", true),
        "manylinux_2_34_aarch64",
        "959ad743219892960dda2feb99429472d7e3c9e90ea0a32a4accdc3366ed029a",
    ),
    (
        ("macos", "aarch64", false),
        "macosx_14_0_arm64",
        "366b9e53d07812cc5c92822cecf7563b76a8a0f32ba3bb8dd232a206ac3bcb6c",
    ),
];

pub fn has_nvidia_driver() -> bool {
    [
        "/dev/nvidiactl",
        "/proc/driver/nvidia",
        "/usr/lib/wsl/lib/libcuda.so.1",
    ]
    .iter()
    .any(|path| Path::new(path).exists())
}

/// The path of the library: `ORT_DYLIB_PATH`, else the cached copy, else a new download.
pub fn library(cuda: bool) -> anyhow::Result<PathBuf> {
    if let Some(path) = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let package = if cuda {
        "onnxruntime-gpu"
    } else {
        "onnxruntime"
    };
    cached(package, cuda).with_context(|| {
        format!("ONNX Runtime could not be fetched. Install pip, or take libonnxruntime from {package} {VERSION} and set ORT_DYLIB_PATH to that file")
    })
}

fn cached(package: &str, cuda: bool) -> anyhow::Result<PathBuf> {
    let cache = dirs::cache_dir()
        .context("this user has no home folder")?
        .join("meltwatch");
    let folder = cache.join(format!("{package}-{VERSION}"));
    let name = if cfg!(target_os = "macos") {
        format!("libonnxruntime.{VERSION}.dylib")
    } else {
        format!("libonnxruntime.so.{VERSION}")
    };
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join("lock"))?;
    lock.lock()?;
    if !folder.join(&name).is_file() {
        tracing::info!("fetching {package} {VERSION} with pip");
        let draft = tempfile::tempdir_in(&cache)?;
        let libraries = unpack(&download(package, cuda, draft.path())?, draft.path())?;
        let _ = fs::remove_dir_all(&folder);
        fs::rename(libraries, &folder)?;
    }
    Ok(folder.join(name))
}

fn download(package: &str, cuda: bool, folder: &Path) -> anyhow::Result<PathBuf> {
    let machine = (std::env::consts::OS, std::env::consts::ARCH, cuda);
    let (_, platform, hash) = WHEELS
        .iter()
        .find(|wheel| wheel.0 == machine)
        .context("no wheel is known for this machine")?;
    fs::write(
        folder.join("requirements.txt"),
        format!("{package}=={VERSION} --hash=sha256:{hash}\n"),
    )?;
    let output = Command::new("python3")
        .args([
            "-m",
            "pip",
            "download",
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            "--require-hashes",
            "--requirement=requirements.txt",
        ])
        .args([
            "--implementation=cp",
            "--python-version=3.11",
            "--platform",
            platform,
        ])
        .current_dir(folder)
        .output()
        .context("python3 did not start")?;
    ensure!(
        output.status.success(),
        "pip failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    let mut files = folder.read_dir()?.flatten().map(|entry| entry.path());
    files
        .find(|path| path.extension().is_some_and(|extension| extension == "whl"))
        .context("pip saved no wheel")
}

fn unpack(wheel: &Path, parent: &Path) -> anyhow::Result<PathBuf> {
    let (mut wheel, folder) = (
        zip::ZipArchive::new(File::open(wheel)?)?,
        parent.join("libraries"),
    );
    fs::create_dir(&folder)?;
    for index in 0..wheel.len() {
        let mut entry = wheel.by_index(index)?;
        let path = entry.name()?.into_owned();
        if let Some(name) = path
            .rsplit('/')
            .next()
            .filter(|name| name.starts_with("libonnxruntime") || *name == "LICENSE")
        {
            let mut file = File::create(folder.join(name))?;
            std::io::copy(&mut entry, &mut file)?;
            file.sync_all()?;
        }
    }
    Ok(folder)
}
