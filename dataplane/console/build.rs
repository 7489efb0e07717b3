//! Builds the console in a copy under `OUT_DIR`, and lists its files for `src/lib.rs`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const SOURCES: [&str; 5] = ["app", "index.html", "package.json", "package-lock.json", "vite.config.js"];

fn main() -> io::Result<()> {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    println!("cargo::rerun-if-env-changed=BUILD_CONSOLE");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    let (out, wish) = (PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")), env::var("BUILD_CONSOLE"));
    let files = match wish.as_deref() {
        _ if env::var_os("CLIPPY_ARGS").is_some() => vec![],
        Ok("off") => vec![],
        Ok("required") => build(&out)?,
        Ok(other) => return Err(io::Error::other(format!("BUILD_CONSOLE is `off` or `required`, and not `{other}`"))),
        Err(_) => build(&out).unwrap_or_else(|error| {
            println!("cargo::warning=the console is left out; it needs Node 20.19 or later, and npm's registry");
            error.to_string().lines().take(20).for_each(|line| println!("cargo::warning={line}"));
            vec![]
        }),
    };
    let row = |file: &PathBuf| format!("({:?}, include_bytes!({file:?})),", file.file_stem().unwrap_or_default());
    fs::write(out.join("files.rs"), format!("&[{}]", String::from_iter(files.iter().map(row))))
}

/// Gives the gzipped files. Packages are installed again only when the lock has changed.
fn build(out: &Path) -> io::Result<Vec<PathBuf>> {
    let _ = fs::remove_dir_all(out.join("app"));
    SOURCES.iter().try_for_each(|source| copy(Path::new(source), &out.join(source)))?;
    let (lock, installed) = (fs::read("package-lock.json")?, out.join("node_modules/installed-lock.json"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        let install = ["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--cache", "npm-cache"];
        run(out, "npm", &install)?;
        fs::remove_dir_all(out.join("npm-cache"))?;
        fs::write(installed, lock)?;
    }
    run(out, "node", &["node_modules/vite/bin/vite.js", "build", "--logLevel", "error"])?;
    let mut files = fs::read_dir(out.join("dist"))?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "gz"));
    files.sort();
    Ok(files)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))))
}

fn run(directory: &Path, program: &str, arguments: &[&str]) -> io::Result<()> {
    let output = Command::new(program).args(arguments).current_dir(directory).env("NODE_ENV", "production").output();
    let output = output.map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
    match output.status.success() {
        true => Ok(()),
        false => Err(io::Error::other(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)))),
    }
}
