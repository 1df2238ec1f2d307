//! What any reader would know for a credential is hidden with no mark and no configuration.

use base64::prelude::*;
use serde_json::{Value, json};

use super::{FORMATS, created, update};
use crate::support::Sandbox;
use crate::support::plans;

/// Put together here, so that no secret scanner takes this file for a leak.
fn token(prefix: &str, length: usize) -> String {
    format!("{prefix}{}", &"FAKE0".repeat(length)[..length])
}

fn credentials() -> Value {
    let frame = |edge: &str| format!("-----{edge} RSA PRIVATE {}-----", "KEY");
    json!({
        "pem": format!("{}\n{}\n{}\n", frame("BEGIN"), token("", 64), frame("END")),
        "github": token("ghp_", 36),
        "chat": token(&format!("https://hooks.{}.com/services/T0/B0/", "slack"), 24),
        "sql": "Server=db;Password=FAKE a;Encrypt=true",
        "storage": "AccountName=logs;AccountKey=FAKEb==;EndpointSuffix=example.net",
        "url": "https://example.com/v1?api_key=FAKEc&page=2",
        "DB_PASSWORD": "FAKEd",
        "env": [{"name": "API_TOKEN", "value": "FAKEe"}, {"name": "MODE", "value": "fast"}],
        "containers": json!([{"environment": [{"name": "DB_PASS", "value": "FAKEf"}]}]).to_string(),
        "script": "#!/bin/sh\nexport CLIENT_SECRET='FAKE g'\nlogin --password FAKEh --verbose\n",
        "yaml": "db:\n  password: FAKE i\n  port: 5432\nenv:\n- name: API_KEY\n  value: FAKEj\n",
        "args": ["--password", "FAKEk", "--verbose"],
        "redis": ["redis-server", "--requirepass", "FAKEm"],
        "parameter": [{"parameter_key": "DB_PASSWORD", "parameter_value": "FAKEn"}],
        "manifest": {"kind": "Secret", "stringData": {"anything": "FAKEl"}},
    })
}

#[test]
fn credentials_are_hidden_in_every_format_and_what_is_around_them_is_shown() {
    let (sandbox, plan) = (Sandbox::without_engine(), created(credentials()));
    for format in FORMATS {
        sandbox.check(&plan, format).exits(0).never_says("FAKE");
    }
    sandbox
        .check(&plan, "text")
        .says("Server=db;Password=(sensitive);Encrypt=true")
        .says("?api_key=(sensitive)&page=2")
        .says("login --password (sensitive) --verbose")
        .says("name = \"API_TOKEN\"")
        .says("value = \"fast\"")
        .says("port: 5432");
}

#[test]
fn credentials_are_hidden_inside_json_base64_and_a_failed_check() {
    let sandbox = Sandbox::without_engine();
    for (name, value) in credentials().as_object().unwrap() {
        let document = json!({name: value}).to_string();
        let encoded = BASE64_STANDARD.encode(&document);
        let nested = json!({"inner": json!({"inner": document}).to_string()}).to_string();
        let mut failing = created(json!({}));
        failing["checks"] = json!([{
            "address": {"kind": "check", "to_display": "check.up"}, "status": "fail",
            "problems": [{"message": format!("The request was {document}.")}],
        }]);
        for plan in [created(json!({"a": encoded})), created(json!({"a": nested})), failing] {
            sandbox.check(&plan, "json").exits(0).never_says("FAKE").never_says(&encoded);
        }
    }
}

#[test]
fn the_passwords_of_well_known_commands_and_services_are_hidden() {
    let commands = [
        "mongosh -u admin -p FAKE0a --eval 1".to_owned(),
        "htpasswd -bc /etc/nginx/users admin FAKE0b".to_owned(),
        "rabbitmqctl add_user admin FAKE0c".to_owned(),
        "openssl pkcs12 -export -passout pass:FAKE0d".to_owned(),
        "keytool -list -storepass FAKE0e".to_owned(),
        "ldapadd -x -w FAKE0f -f users.ldif".to_owned(),
        "chpasswd <<< \"root:FAKE0g\"".to_owned(),
        "echo \"FAKE0h\" > /etc/app/db_password".to_owned(),
        format!("vault login {}", token("s.", 24)),
        format!("cloudflared service install {}", token("eyJhIjoi", 60)),
        format!("encrypt = \"{}=\"", token("", 43)),
    ];
    let named = json!({"RABBITMQ_ERLANG_COOKIE": "FAKE0i", "snmp_community": "FAKE0j"});
    let plan =
        created(json!({"commands": commands, "env": named, "run": "docker run mongo -p 27017"}));
    let run = Sandbox::without_engine().check(&plan, "text").exits(0).never_says("FAKE");
    run.says("-p (sensitive) --eval 1").says("users admin (sensitive)").says("-p 27017");
}

#[test]
fn json_with_a_repeated_key_is_shown_as_text_and_still_hides_its_secrets() {
    let policy = |first: &str| json!({"policy": format!(r#"{{{first}"Action":"s3:Get","password":"FAKEa"}}"#)});
    let plan = plans::with([update(policy(""), policy(r#""Action":"iam:*","#))]);
    Sandbox::without_engine().check(&plan, "text").says("iam:*").never_says("FAKE");
}

#[test]
fn an_ambiguous_name_hides_a_value_that_looks_like_a_credential() {
    let plan = created(json!({
        "authorization": "Token FAKE0token1",
        "Jwt:Key": "FAKE0token2",
        "AZDO_PAT": "FAKE0token3",
        "VAULT_SECRET_ID": "FAKE0000-0000-0000-0000-000000000000",
        "DB_PASSWORD_READONLY": "fake-horse-battery",
        "connection_string": "FAKE0token4",
        "header": [{"name": "X-Origin-Verify", "value": "FAKE0token5"}],
        "set": [
            {"name": "env[0].name", "value": "DB_PASSWORD"},
            {"name": "env[0].value", "value": "FAKE"},
        ],
    }));
    Sandbox::without_engine().check(&plan, "text").exits(0).never_says("FAKE").never_says("horse");
}

#[test]
fn a_name_under_a_secret_name_is_shown_elsewhere_but_a_passphrase_is_not() {
    let named = json!({
        "DB_SECRET": "orders-db-prod",
        "DB_PASSWORD": "fake-horse-battery-staple",
        "script": "API_SECRET=orders-api-production-eu",
        "secret_accessors": ["user:eve@example.org"],
    });
    let other = json!({
        "member": "user:eve@example.org",
        "api": "orders-api-production-eu",
        "command": "connect fake-horse-battery-staple",
    });
    let plan = plans::with([
        plans::create("app.named", named),
        plans::create("app.db[\"orders-db-prod\"]", other),
    ]);
    Sandbox::without_engine()
        .check(&plan, "text")
        .says("app.db[\"orders-db-prod\"]")
        .says("member = \"user:eve@example.org\"")
        .says("api = \"orders-api-production-eu\"")
        .never_says("horse");
}

#[test]
fn a_copy_of_a_credential_is_hidden_even_if_only_an_unchanged_resource_names_it() {
    let named = json!({"env": {"DB_PASSWORD": "FAKE_COPIED"}});
    let plan = plans::with([
        plans::entry("app.same", &["no-op"], named.clone(), named),
        update(json!({}), json!({"command": "connect FAKE_COPIED"})),
    ]);
    Sandbox::without_engine().check(&plan, "text").says("connect (sensitive)").never_says("FAKE");
}

#[test]
fn names_settings_and_references_to_secrets_stay_readable() {
    let plan = created(json!({
        "secret_name": "prod/Database1",
        "password_length": 32,
        "authorization": "COGNITO_USER_POOLS",
        "password_encryption": "scram-sha-256",
        "connection_string": "Server=db0main1;Database=app",
        "http_tokens": "required",
        "manage_master_user_password": true,
        "kms_key_id": "1234abcd-12ab-34cd-56ef-1234567890ab",
        "image": format!("app@sha256:{}", "0a".repeat(32)),
        "env": {
            "DB_PASSWORD": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCd12",
            "API_TOKEN": "@Microsoft.KeyVault(SecretUri=https://example.net/secrets/api)",
            "DB_PASSWORD_FILE": "/run/secrets/db1",
        },
        "secret_key_ref": [{"secret": "db-password", "version": "latest"}],
        "policy": json!({"Action": ["secretsmanager:GetSecretValue", "iam:PassRole"]}).to_string(),
        "script": "TOKEN=$(fetch)\nPASSWORD=\"${DB_PASSWORD}\"\ndocker login --password-stdin host1\n",
        "yaml": "existingSecret: db-login\nsecretKeyRef:\n  name: db\n  key: password\n",
    }));
    Sandbox::without_engine().check(&plan, "text").exits(0).never_says("(sensitive)");
}
