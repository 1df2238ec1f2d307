//! A real moto server on loopback, standing in for AWS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Sandbox, on_oldest_engines, tool, wait_until};

pub const FOREIGN_LOCK: &str = r#"{"ID": "other-run"}"#;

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
        sandbox.set("AWS_ENDPOINT_URL", moto.url());
        // A client that ignores the endpoint must fail here, and not reach AWS.
        sandbox.set("HTTPS_PROXY", moto.url());
        sandbox.set("NO_PROXY", "127.0.0.1,github.localhost");
        moto.s3("PUT", "/state", "");
        moto
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A partial S3 backend that locks: it still needs a `key`. The oldest engines lock in DynamoDB
    /// only, and Terraform 1.5 ignores `AWS_ENDPOINT_URL`.
    pub fn backend(&self) -> String {
        let settings = if on_oldest_engines() {
            let key = json!([{"AttributeName": "LockID", "KeyType": "HASH", "AttributeType": "S"}]);
            let table = json!({"KeySchema": key, "AttributeDefinitions": key, "BillingMode": "PAY_PER_REQUEST"});
            self.lock_table("CreateTable", table);
            let endpoints = ["", "sts_", "iam_", "dynamodb_"]
                .map(|service| format!("{service}endpoint = {:?}\n", self.url()));
            format!("{}force_path_style = true\ndynamodb_table = \"locks\"", endpoints.concat())
        } else {
            "use_path_style = true\nuse_lockfile = true".to_owned()
        };
        format!("terraform {{\nbackend \"s3\" {{\nbucket = \"state\"\n{settings}\n}}\n}}\n")
    }

    /// Takes the lock of the state at `key`, as another run would.
    pub fn lock(&self, key: &str) {
        if on_oldest_engines() {
            let item =
                json!({"LockID": {"S": format!("state/{key}")}, "Info": {"S": FOREIGN_LOCK}});
            self.lock_table("PutItem", json!({"Item": item}));
        } else {
            self.s3("PUT", &format!("/state/{key}.tflock"), FOREIGN_LOCK);
        }
    }

    pub fn unlock(&self, key: &str) {
        if on_oldest_engines() {
            self.lock_table("DeleteItem", lock_item(key));
        } else {
            self.s3("DELETE", &format!("/state/{key}.tflock"), "");
        }
    }

    /// What the lock's holder wrote in it.
    pub fn holder(&self, key: &str) -> Option<String> {
        if on_oldest_engines() {
            self.lock_table("GetItem", lock_item(key))["Item"]["Info"]["S"]
                .as_str()
                .map(str::to_owned)
        } else {
            let file = format!("{key}.tflock");
            self.s3("GET", "/state", "")
                .contains(&file)
                .then(|| self.s3("GET", &format!("/state/{file}"), ""))
        }
    }

    /// Writes a state behind the engine's back.
    pub fn store(&self, key: &str, state: &str) {
        self.s3("PUT", &format!("/state/{key}"), state);
        if on_oldest_engines() {
            self.lock_table("DeleteItem", lock_item(&format!("{key}-md5")));
        }
    }

    fn lock_table(&self, action: &str, mut input: Value) -> Value {
        input["TableName"] = "locks".into();
        let headers = format!(
            "X-Amz-Target: DynamoDB_20120810.{action}\r\nContent-Type: application/x-amz-json-1.0\r\n"
        );
        serde_json::from_str(&self.request("dynamodb", "POST /", &headers, &input.to_string()))
            .unwrap()
    }

    pub fn s3(&self, method: &str, path: &str, body: &str) -> String {
        self.request("s3", &format!("{method} {path}"), "", body)
    }

    pub fn ec2(&self, query: &str) -> String {
        self.request("ec2", &format!("GET /?Version=2016-11-15&{query}"), "", "")
    }

    fn request(&self, service: &str, target: &str, headers: &str, body: &str) -> String {
        let signed = format!(
            "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=0"
        );
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "Host: {}\r\nAuthorization: {signed}\r\nContent-Length: {}",
            self.address,
            body.len()
        );
        write!(stream, "{target} HTTP/1.0\r\n{headers}{head}\r\n\r\n{body}").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply[9..].starts_with('2'), "{reply}");
        reply.split_once("\r\n\r\n").unwrap().1.to_owned()
    }
}

fn lock_item(key: &str) -> Value {
    json!({"Key": {"LockID": {"S": format!("state/{key}")}}})
}

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
