//! A real moto server on loopback, standing in for AWS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use super::{Sandbox, tool, wait_until};

pub struct Moto {
    server: Child,
    address: String,
}

impl Moto {
    /// Starts it with a bucket `state`, and points the sandbox's environment at it.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        sandbox.set("AWS_REGION", "us-east-1");
        sandbox.set("AWS_ACCESS_KEY_ID", "test");
        sandbox.set("AWS_SECRET_ACCESS_KEY", "test");
        let log = sandbox.outside("moto.log");
        let mut command = sandbox.command(tool("bin/moto_server"));
        command
            .args(["-H", "127.0.0.1", "-p", "0"])
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log).unwrap());
        let mut moto = Self { server: command.spawn().unwrap(), address: String::new() };
        wait_until("moto listens", || {
            let said = std::fs::read_to_string(&log).unwrap();
            let address =
                said.split_once("Running on http://").and_then(|(_, rest)| rest.split_once('\n'));
            address.map(|(address, _)| moto.address = address.trim().to_owned()).is_some()
        });
        sandbox.set("AWS_ENDPOINT_URL", format!("http://{}", moto.address));
        moto.s3("PUT", "/state", "");
        moto
    }

    /// A partial S3 backend: it still needs a `key`.
    pub const BACKEND: &str = "terraform {\n  backend \"s3\" {\n    bucket = \"state\"\n    use_path_style = true\n    use_lockfile = true\n  }\n}\n";

    pub fn s3(&self, method: &str, path: &str, body: &str) -> String {
        self.request("s3", method, path, body)
    }

    pub fn ec2(&self, query: &str) -> String {
        self.request("ec2", "GET", &format!("/?Version=2016-11-15&{query}"), "")
    }

    fn request(&self, service: &str, method: &str, path: &str, body: &str) -> String {
        let signed = format!(
            "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "Host: {}\r\nAuthorization: {signed}\r\nContent-Length: {}",
            self.address,
            body.len()
        );
        write!(stream, "{method} {path} HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply[9..].starts_with('2'), "{reply}");
        reply.split_once("\r\n\r\n").unwrap().1.to_owned()
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
