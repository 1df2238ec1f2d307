//! A git repository of a test's own, and an environment that reaches nothing beyond loopback.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::github::WORKFLOW;
use super::{PLANGATE, Run, engine_versions, project, tool};

/// A debug build of plangate divides each pause between its requests to GitHub by this number.
pub const PAUSE_DIVISOR: u32 = 100;

/// Without maintenance, git starts fewer processes.
const GIT_CONFIG: &str =
    "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main
[maintenance]\nauto = false\n[receive]\nautogc = false\n";

pub struct Sandbox {
    home: tempfile::TempDir,
    pub repo: PathBuf,
    pub engine: &'static str,
    pub env: BTreeMap<OsString, OsString>,
}

impl Sandbox {
    /// `engine` is the only one on PATH. `oldest/tofu` and `bin/tofu` are always the oldest and the newest.
    pub fn new(engine: &'static str) -> Self {
        let mut sandbox = Self::without_engine();
        sandbox.engine = engine.rsplit('/').next().unwrap();
        sandbox.install(&if engine.contains('/') {
            engine.to_owned()
        } else {
            engine_versions(engine)[0].clone()
        });
        sandbox.set("TF_CLI_CONFIG_FILE", tool("engines.tfrc"));
        sandbox
    }

    pub fn without_engine() -> Self {
        let home = tempfile::tempdir().unwrap();
        let top = home.path().canonicalize().unwrap();
        let mut sandbox = Self { repo: top.join("repo"), home, engine: "", env: BTreeMap::new() };
        for folder in ["repo", "bin", "tmp"] {
            std::fs::create_dir(top.join(folder)).unwrap();
        }
        sandbox.set("HOME", &top);
        sandbox.set("TMPDIR", top.join("tmp"));
        sandbox.set(
            "PATH",
            std::env::join_paths([top.join("bin"), "/usr/bin".into(), "/bin".into()]).unwrap(),
        );
        sandbox.set("PLANGATE_TEST_PAUSE_DIVISOR", PAUSE_DIVISOR.to_string());
        sandbox.set("CHECKPOINT_DISABLE", "1");
        // A short run of an engine spends a quarter of its time collecting garbage.
        sandbox.set("GOGC", "400");
        sandbox.set("GIT_ALLOW_PROTOCOL", "file");
        sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
        sandbox.set("GIT_TEMPLATE_DIR", "");
        std::fs::write(top.join(".gitconfig"), GIT_CONFIG).unwrap();
        sandbox.git(&["init", "--quiet"]);
        sandbox.write(".git/info/exclude", ".terraform*\n*.tfstate*\n");
        sandbox
    }

    /// Puts a program from the tools folder on PATH.
    pub fn install(&self, program: &str) {
        let program = tool(program);
        std::os::unix::fs::symlink(
            &program,
            self.outside("bin").join(program.file_name().unwrap()),
        )
        .unwrap();
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    /// A path beside the repository.
    pub fn outside(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.repo.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn configure(&self, config: impl AsRef<[u8]>) {
        self.write(".plangate.yml", config);
    }

    pub fn write_all(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| drop(self.write(path, text)));
    }

    /// Copies a file or a directory of plangate's own repository.
    pub fn copy(&self, from: &str, to: impl AsRef<OsStr>) {
        Run::of(self.command("cp").arg("-R").arg(project(from)).arg(to)).exits(0);
    }

    pub fn link(&self, path: &str, target: &str) {
        std::fs::create_dir_all(self.repo.join(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.repo.join(path)).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.repo.join(path)).unwrap()
    }

    /// A shell script beside the repository. `$REAL` in it is the engine.
    pub fn script(&self, path: &str, body: &str) -> String {
        let real = self.outside("bin").join(self.engine);
        // Written by another process: a file that this one has open could be busy when it is run.
        let path = self.outside(path);
        let text = format!(
            "#!/bin/bash\nREAL={}\n{body}\n",
            real.canonicalize().unwrap_or(real).display()
        );
        self.write(self.outside("script.txt"), text);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        Run::of(self.command("cp").arg(self.outside("script.txt")).arg(&path)).exits(0);
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        path.display().to_string()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs plangate with these space-separated arguments.
    pub fn plangate(&self, arguments: &str) -> Run {
        Run::of(self.command(PLANGATE).args(arguments.split_whitespace()))
    }

    /// Runs the engine in `dir`, and expects success.
    #[track_caller]
    pub fn in_engine(&self, dir: &str, arguments: &str) -> Run {
        Run::of(
            self.command(self.engine)
                .current_dir(self.repo.join(dir))
                .args(arguments.split_whitespace()),
        )
        .exits(0)
    }

    /// Outside the checkout, as a real state is.
    pub fn keep_state_in(&self, dir: &str, file: &str) {
        self.write(
            format!("{dir}/backend.tf"),
            format!("terraform {{\n backend \"local\" {{ path = {:?} }}\n}}", self.outside(file)),
        );
    }

    /// Makes `code` the stack's `main.tf`, and applies it.
    #[track_caller]
    pub fn apply(&self, dir: &str, code: &str) {
        self.write(Path::new(dir).join("main.tf"), code);
        self.in_engine(dir, "init -input=false");
        self.in_engine(dir, "apply -input=false -auto-approve");
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Run::of(self.command("git").args(arguments)).exits(0).stdout.trim().to_owned()
    }

    /// Clones a branch of the repository on "GitHub" with depth 1, into `dir` beside the repository.
    pub fn clone_shallow(&self, branch: &str, dir: &str) {
        let origin = format!("file://{}", self.outside("origin.git").display());
        self.git(&["clone", "-q", "--depth=1", "-b", branch, &origin, &format!("../{dir}")]);
    }

    pub fn checkout(&self, revision: &str) {
        self.git(&["checkout", "--quiet", "--detach", revision]);
    }

    pub fn push(&self, refspec: &str) {
        self.git(&["push", "--quiet", "--force", "origin", refspec]);
    }

    /// Runs git in the repository on "GitHub".
    pub fn git_in_origin(&self, arguments: &[&str]) -> String {
        self.git(
            &[&["--git-dir", self.outside("origin.git").to_str().unwrap()], arguments].concat(),
        )
    }

    /// As GitHub does for a token without `contents: write`. Only the record's ref is refused, since
    /// the tests themselves push branches.
    pub fn refuse_writes_to_the_record(&self, refuses: bool) {
        self.git_in_origin(&[
            "config",
            "receive.hideRefs",
            if refuses { "refs/plangate" } else { "refs/none" },
        ]);
    }

    pub fn have_origin(&self) {
        if self.git(&["remote"]).is_empty() {
            self.merge();
        }
    }

    /// Commits, and makes that the default branch of the repository on "GitHub".
    pub fn merge(&self) -> String {
        let origin = self.outside("origin.git");
        if self.git(&["remote"]).is_empty() {
            self.git(&["init", "--quiet", "--bare", origin.to_str().unwrap()]);
            let url = "https://github.com/acme/infra";
            self.git(&["remote", "add", "origin", url]);
            self.git(&["config", &format!("url.{}.insteadOf", origin.display()), url]);
            if !self.repo.join(WORKFLOW).exists() {
                self.write(WORKFLOW, "");
            }
        }
        let commit = self.commit();
        self.push("HEAD:refs/heads/main");
        commit
    }

    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}
