//! HashiCorp's download site on loopback, for the real mise. Use it inside `act::isolated`, so that a
//! request which mise does not redirect goes nowhere.

use std::path::PathBuf;

use serde_json::json;

use super::server::Server;
use super::{Run, Sandbox, tool};

/// The version of `oldest/terraform`, which is the only release on the site.
pub const RELEASED: &str = "1.5.7";

pub struct Releases {
    _server: Server,
    pub checksums: PathBuf,
}

impl Releases {
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let site = sandbox.outside("site");
        let dir = site.join("releases.hashicorp.com/terraform").join(RELEASED);
        let checksums = sandbox.write(dir.join(format!("terraform_{RELEASED}_SHA256SUMS")), "");
        let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let name = format!("terraform_{RELEASED}_linux_{processor}.zip");
        let mut zip = zip::ZipWriter::new(std::fs::File::create(dir.join(&name)).unwrap());
        let options = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored)
            .unix_permissions(0o755);
        zip.start_file("terraform", options).unwrap();
        std::io::copy(&mut std::fs::File::open(tool("oldest/terraform")).unwrap(), &mut zip)
            .unwrap();
        zip.finish().unwrap();
        let sum = Run::of(sandbox.command("sha256sum").arg(name).current_dir(&dir)).exits(0);
        sandbox.write(&checksums, sum.stdout);
        let release = json!({
            "tag_name": format!("v{RELEASED}"), "draft": false, "prerelease": false,
            "created_at": "2023-09-07T00:00:00Z", "assets": [],
        });
        let list = site.join("api.github.com/repos/hashicorp/terraform/releases");
        sandbox.write(list, json!([release]).to_string());

        let mut command = sandbox.command("python3");
        command.args(["-u", "-m", "http.server", "--bind", "127.0.0.1", "0", "-d"]).arg(site);
        let mut server = Server::start(&mut command, sandbox.outside("site.log"));
        let announced = server.line_after(" port ");
        let port = announced.split(' ').next().unwrap();
        let redirect = json!({"regex:^https://(.*)": format!("http://127.0.0.1:{port}/$1")});
        sandbox.set("MISE_URL_REPLACEMENTS", redirect.to_string());
        sandbox.install("bin/mise");
        Self { _server: server, checksums }
    }
}
