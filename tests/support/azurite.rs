//! A real Azurite on loopback, standing in for Azure's blob storage.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::server::Server;
use super::{Run, Sandbox, on_oldest_engines, project, tool};

const ACCOUNT: &str = "lanterns";
const ACCOUNT_KEY: &str = "bm90IGEgcmVhbCBrZXk=";

pub struct Azurite {
    _servers: [Server; 2],
    port: String,
    /// SAS tokens, for `ARM_SAS_TOKEN`.
    pub read_only: String,
    pub read_write: String,
}

impl Azurite {
    /// Starts it with a container `states`, and logs the sandbox in with the right to write.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let [certificate, key] = ["azure.crt", "azure.key"].map(|name| sandbox.outside(name));
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=azure.test \
             -addext subjectAltName=DNS:*.azure.test,DNS:{ACCOUNT}.blob.azure.test"
        );
        let mut openssl = sandbox.command(tool("postgres/bin/openssl"));
        openssl.args(request.split(' ')).arg("-out").arg(&certificate).arg("-keyout").arg(&key);
        Run::of(&mut openssl).exits(0);

        let flags = "--blobHost 127.0.0.1 --blobPort 0 --inMemoryPersistence --skipApiVersionCheck \
            --loose --silent --disableTelemetry";
        let mut command = sandbox.command(tool("bin/node"));
        command.arg(tool("azurite/dist/src/blob/main.js")).args(flags.split(' '));
        command.env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{ACCOUNT_KEY}"));
        command.current_dir(sandbox.outside(""));
        let mut azurite = Server::start(&mut command, sandbox.outside("azurite.log"));
        let port = azurite.line_after("listens on http://127.0.0.1:");

        let mut command = sandbox.command(tool("bin/node"));
        command.arg(project("tests/azurite/gateway.mjs")).args([&port, ACCOUNT, ACCOUNT_KEY]);
        let mut gateway =
            Server::start(command.arg(&certificate).arg(&key), sandbox.outside("gateway.log"));
        let printed: Value =
            serde_json::from_str(&format!("{{{}", gateway.line_after("{"))).unwrap();
        let [read_only, read_write] =
            ["read", "write"].map(|name| printed[name].as_str().unwrap().to_owned());

        sandbox.set("HTTPS_PROXY", format!("http://127.0.0.1:{}", printed["port"]));
        sandbox.set("SSL_CERT_FILE", certificate);
        sandbox.set("ARM_SAS_TOKEN", &read_write);
        Self { _servers: [azurite, gateway], port, read_only, read_write }
    }

    /// For a `backend "azurerm"` block, or the `config` of a `terraform_remote_state`.
    pub fn settings(key: &str) -> String {
        // The oldest engines ask the metadata host only for a cloud whose name they do not know.
        // The newest OpenTofu refuses to be given both.
        let cloud = if on_oldest_engines() { "environment = \"Test\"\n" } else { "" };
        format!(
            "{cloud}storage_account_name = \"{ACCOUNT}\"\ncontainer_name = \"states\"\nkey = \"{key}\"\n\
             metadata_host = \"management.azure.test\"\n"
        )
    }

    /// The names of the stored states, in order.
    pub fn blobs(&self) -> Vec<String> {
        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", self.port)).unwrap();
        let target = format!("/{ACCOUNT}/states?restype=container&comp=list&{}", self.read_only);
        write!(stream, "GET {target} HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply[9..].starts_with("200"), "{reply}");
        let names = reply.split("<Name>").skip(1);
        names.map(|rest| rest.split('<').next().unwrap().to_owned()).collect()
    }
}
