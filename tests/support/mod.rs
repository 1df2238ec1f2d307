pub mod act;
pub mod action;
pub mod azurite;
pub mod github;
pub mod hcl;
pub mod hcp;
pub mod job;
pub mod manual;
pub mod markdown;
pub mod moto;
pub mod pipeline;
pub mod plans;
pub mod postgres;
pub mod releases;
pub mod review;
mod run;
mod sandbox;
mod server;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

pub use run::Run;
pub use sandbox::{PAUSE_DIVISOR, Sandbox};

pub const PLANGATE: &str = env!("CARGO_BIN_EXE_plangate");
pub const LANTERNS: &str = include_str!("../../examples/lanterns/main.tf");

/// Lanterns without green, and with another gate.
pub fn changed_lanterns() -> String {
    LANTERNS.replace("\"green\", ", "").replace("default = 1", "default = 2")
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Something that `scripts/test` has installed.
pub fn tool(path: &str) -> PathBuf {
    let folder = std::env::var_os("PLANGATE_TOOLS")
        .expect("run the tests with scripts/test, which installs their tools");
    let path = Path::new(&folder).join(path);
    assert!(path.exists(), "{} is missing; scripts/test installs it", path.display());
    path
}

/// The version under test and then the other one, as paths for [`tool`].
pub fn engine_versions(engine: &str) -> [String; 2] {
    let folders = if on_oldest_engines() { ["oldest", "bin"] } else { ["bin", "oldest"] };
    folders.map(|folder| format!("{folder}/{engine}"))
}

pub fn on_oldest_engines() -> bool {
    std::env::var("PLANGATE_TEST_ENGINES").is_ok_and(|which| which == "oldest")
}

pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Makes two tests of each `fn name(engine: &'static str)`: `name::tofu` and `name::terraform`.
#[macro_export]
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn tofu() {
                super::$name("tofu");
            }

            #[test]
            fn terraform() {
                super::$name("terraform");
            }
        }
    )+};
}

/// A file that a released version wrote.
pub fn stored(path: &str) -> Vec<u8> {
    std::fs::read(project("tests/fixtures/stored").join(path)).unwrap()
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// One line for each item of a JSON list, with these fields of it. A missing field shows as `-`.
#[track_caller]
pub fn fields(list: &Value, names: &[&str]) -> Vec<String> {
    let line = |item: &Value| {
        Vec::from_iter(names.iter().map(|name| item[name].as_str().unwrap_or("-"))).join(" ")
    };
    list.as_array().unwrap_or_else(|| panic!("no list: {list}")).iter().map(line).collect()
}
