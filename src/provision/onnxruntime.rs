//! The ONNX Runtime library, taken from Microsoft's own Python wheel.
//!
//! pip fetches the wheel, because it honours a plant's mirror settings. Python is used for nothing
//! else. docker/fetch-onnxruntime reads the version and the hashes from this file's text.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

pub const VERSION: &str = "1.32.0";

/// The packages on PyPI, without and with CUDA.
const CPU_PACKAGE: &str = "onnxruntime";
const GPU_PACKAGE: &str = "onnxruntime-gpu";

/// One of these exists where NVIDIA's driver is installed, natively or under WSL.
const NVIDIA_DRIVER_PATHS: [&str; 3] = [
    "/dev/nvidiactl",
    "/proc/driver/nvidia",
    "/usr/lib/wsl/lib/libcuda.so.1",
];

/// A package's wheel for CPython 3.11. The library in it does not need Python.
struct Wheel {
    /// The machine that it is for, in the words of [`std::env::consts`].
    os: &'static str,
    arch: &'static str,
    package: &'static str,
    /// The wheel's platform tag.
    platform: &'static str,
    sha256: &'static str,
}

const WHEELS: [Wheel; 5] = [
    Wheel {
        os: "linux",
        arch: "x86_64",
        package: CPU_PACKAGE,
        platform: "manylinux_2_28_x86_64",
        sha256: "5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d",
    },
    Wheel {
        os: "linux",
        arch: "x86_64",
        package: GPU_PACKAGE,
        platform: "manylinux_2_28_x86_64",
        sha256: "04d62a0c3df806ece84aa0021b5a5fa7f0ec4a677e96703fb6d7b64c49f12580",
    },
    Wheel {
        os: "linux",
        arch: "aarch64",
        package: CPU_PACKAGE,
        platform: "manylinux_2_28_aarch64",
        sha256: "2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c",
    },
    Wheel {
        os: "linux",
        arch: "aarch64",
        package: GPU_PACKAGE,
        platform: "manylinux_2_34_aarch64",
        sha256: "959ad743219892960dda2feb99429472d7e3c9e90ea0a32a4accdc3366ed029a",
    },
    Wheel {
        os: "macos",
        arch: "aarch64",
        package: CPU_PACKAGE,
        platform: "macosx_14_0_arm64",
        sha256: "366b9e53d07812cc5c92822cecf7563b76a8a0f32ba3bb8dd232a206ac3bcb6c",
    },
];

pub fn has_nvidia_driver() -> bool {
    NVIDIA_DRIVER_PATHS
        .iter()
        .any(|path| Path::new(path).exists())
}

/// The library's path: `ORT_DYLIB_PATH` if that is set, and otherwise a copy in the user's cache,
/// which is downloaded if need be.
pub fn library(cuda: bool) -> anyhow::Result<PathBuf> {
    if let Some(path) = std::env::var_os("ORT_DYLIB_PATH")
        && !path.is_empty()
    {
        return Ok(path.into());
    }
    let package = if cuda { GPU_PACKAGE } else { CPU_PACKAGE };
    cached_library(package).with_context(|| {
        format!(
            "ONNX Runtime could not be fetched. Install pip, or take libonnxruntime from \
             {package} {VERSION} and set ORT_DYLIB_PATH to that file"
        )
    })
}

fn cached_library(package: &str) -> anyhow::Result<PathBuf> {
    let user_cache = dirs::cache_dir().context("this user has no home folder")?;
    let cache = user_cache.join("meltwatch");
    let folder = cache.join(format!("{package}-{VERSION}"));
    let library = folder.join(library_file_name());

    // Of several processes that start at once, only the first downloads.
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join("lock"))?;
    lock.lock()?;

    if !library.is_file() {
        tracing::info!("fetching {package} {VERSION} with pip");
        // The files are renamed into place, so an interruption leaves no partial library.
        let staging = tempfile::tempdir_in(&cache)?;
        let wheel = download_wheel(package, staging.path())?;
        let libraries = staging.path().join("libraries");
        extract_libraries(&wheel, &libraries)?;

        let _ = fs::remove_dir_all(&folder);
        fs::rename(libraries, &folder)?;
    }
    Ok(library)
}

fn library_file_name() -> String {
    if cfg!(target_os = "macos") {
        format!("libonnxruntime.{VERSION}.dylib")
    } else {
        format!("libonnxruntime.so.{VERSION}")
    }
}

/// Has pip download this machine's wheel into `folder` and check its hash. Returns its path.
fn download_wheel(package: &str, folder: &Path) -> anyhow::Result<PathBuf> {
    let wheel = WHEELS
        .iter()
        .find(|wheel| wheel.os == OS && wheel.arch == ARCH && wheel.package == package)
        .context("no wheel is known for this machine")?;
    let requirement = format!("{package}=={VERSION} --hash=sha256:{}\n", wheel.sha256);
    fs::write(folder.join("requirements.txt"), requirement)?;

    let output = Command::new("python3")
        .args(["-m", "pip", "download", "--quiet"])
        .args(["--no-deps", "--only-binary=:all:"])
        .args(["--require-hashes", "--requirement=requirements.txt"])
        .args(["--implementation=cp", "--python-version=3.11"])
        .args(["--platform", wheel.platform])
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

/// Creates `folder`, and copies the wheel's libraries and its licence into it.
fn extract_libraries(wheel: &Path, folder: &Path) -> anyhow::Result<()> {
    let mut archive = zip::ZipArchive::new(File::open(wheel)?)?;
    fs::create_dir(folder)?;

    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let path = entry.name()?.into_owned();
        let name = path.rsplit('/').next().unwrap_or_default();
        if name.starts_with("libonnxruntime") || name == "LICENSE" {
            let mut file = File::create(folder.join(name))?;
            std::io::copy(&mut entry, &mut file)?;
            file.sync_all()?;
        }
    }
    Ok(())
}
