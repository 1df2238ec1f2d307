//! A real PostgreSQL for the `pg` backend. It listens only on a socket in the sandbox.

use std::process::Command;

use super::server::Server;
use super::{Run, Sandbox, tool};

pub struct Postgres {
    _server: Server,
    pub connection: String,
}

impl Postgres {
    pub fn start(sandbox: &Sandbox) -> Self {
        let data = sandbox.outside("postgres");
        let flags = ["--username=postgres", "--auth=trust", "--no-sync", "--no-locale"];
        Run::of(unprivileged(sandbox, "initdb").args(flags).arg(&data)).exits(0);
        let mut command = unprivileged(sandbox, "postgres");
        command.args(["-F", "-h", "", "-k"]).arg(&data).arg("-D").arg(&data);
        let mut server = Server::start(&mut command, sandbox.outside("postgres.log"));
        server.line_after("ready to accept connections");
        let connection = format!("host={} user=postgres sslmode=disable", data.display());
        Self { _server: server, connection }
    }

    pub fn query(&self, sandbox: &Sandbox, sql: &str) -> String {
        let mut psql = sandbox.command(tool("postgres/bin/psql"));
        psql.args([&self.connection, "--no-align", "--tuples-only", "--command", sql]);
        Run::of(&mut psql).exits(0).stdout
    }
}

/// PostgreSQL refuses to run as root. In a user namespace it is `nobody`, and can still reach the
/// sandbox and the tools.
fn unprivileged(sandbox: &Sandbox, program: &str) -> Command {
    let program = tool(&format!("postgres/bin/{program}"));
    if !rustix::process::geteuid().is_root() {
        return sandbox.command(program);
    }
    let mut command = sandbox.command("unshare");
    command.args(["--map-user=65534", "--map-group=65534"]).arg(program);
    command
}
