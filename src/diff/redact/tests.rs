//! What is hidden, and what is left.

use super::*;
use base64::prelude::*;
use proptest::prelude::*;
use wildmatch::WildMatch;

fn knowing(values: &[&str]) -> Secrets {
    Secrets {
        values: values.iter().map(|value| (*value).to_owned()).collect(),
        ..Secrets::default()
    }
}

fn hidden(secrets: &[&str], text: &str) -> String {
    Redactor::new(&knowing(secrets), &[]).unwrap().value(text).into_owned()
}

#[test]
fn overlapping_secrets_leave_no_piece() {
    assert_eq!(hidden(&["abcdef", "defghi"], "<abcdefghi>"), "<(sensitive)>");
}

#[test]
fn a_short_secret_is_hidden_only_where_it_stands_alone() {
    assert_eq!(hidden(&["1", ""], "1"), SENSITIVE);
    assert_eq!(hidden(&["1", ""], "10.0.1.0/24"), "10.0.1.0/24");
    let known = knowing(&["1"]);
    let redactor = Redactor::new(&known, &[]).unwrap();
    assert_eq!(
        redactor.message("got \"1\", not 12 or 1."),
        "got \"(sensitive)\", not 12 or (sensitive)."
    );
    assert_eq!(redactor.address("a.b1[1]"), "a.b1[1]");
}

#[test]
fn what_functions_make_of_a_secret_is_hidden() {
    for (secret, copy) in [
        ("p<w> \"d\"", r#"p\u003cw\u003e \"d\""#),
        ("p@ss word", "p%40ss+word"),
        ("p@ss word", "p%40ss%20word"),
        ("token\n", "token"),
        (r"ab\,FAKE!7", "ab,FAKE!7"),
        ("a&b-c", r"a\\u0026b-c"),
        ("first line\n  second line\n", "second line"),
        (r#"{"user": "a", "password": "inner-secret"}"#, "inner-secret"),
        ("aW5uZXItc2VjcmV0", "inner-secret"),
        ("aW5uZXIt\nc2VjcmV0\n", "inner-secret"),
        (&BASE64_STANDARD.encode("inner-secret\n"), "inner-secret"),
        (&BASE64_STANDARD.encode("a\ninner-secret\n"), "inner-secret"),
        (&BASE64_STANDARD.encode(r#"{"auth": "aW5uZXItc2VjcmV0"}"#), "inner-secret"),
        ("inner-secret", &BASE64_STANDARD.encode(r#"{"auth": "aW5uZXItc2VjcmV0"}"#)),
        ("p@ss word", &BASE64_STANDARD.encode("is p%40ss+word")),
    ] {
        assert_eq!(hidden(&[secret], &format!("<{copy}>")), "<(sensitive)>", "{copy}");
    }
}

#[test]
fn credentials_in_a_url_are_hidden_unasked() {
    assert_eq!(
        hidden(&[], "git::https://me:p@ss@host/x@v1?ref=a&sshkey=KEY&b=1 ssh://git@host"),
        "git::https://(sensitive)@host/x@v1?ref=a&sshkey=(sensitive)&b=1 ssh://git@host"
    );
    assert_eq!(
        hidden(&[], "postgres://u:4pa/ss@h/db oci://h:5000/a@b"),
        "postgres://(sensitive)@h/db oci://h:5000/a@b"
    );
    assert_eq!(hidden(&[], "https://h/#a&token=abc"), "https://h/#a&token=(sensitive)");
}

#[test]
fn a_credential_in_text_is_hidden_up_to_where_its_syntax_ends_it() {
    for (text, credential) in [
        ("host=h password=§ dbname=d", "FAKE"),
        ("server=h; password=§; x=1", "FAKE two"),
        ("Driver={x};Pwd={§};x=1", "FAKE;two"),
        ("me:§@tcp(h:3306)/db", "FAKE"),
        ("curl -H \"Authorization: Bearer §\" h", "FAKE0token"),
        ("curl -u me:§ example.com", "FAKE"),
        ("CREATE USER a WITH PASSWORD '§';", "FAKE"),
        ("<password>§</password>", "FAKE"),
        ("<add key=\"ApiKey\" value=\"§\"/>", "FAKE"),
        ("[db]\npassword = §\nx = 1", "FAKE two"),
        ("ENV DB_PASSWORD §\nRUN x", "FAKE"),
        ("docker run -e \"DB_PASSWORD=§\" app", "FAKE two"),
        ("TOKEN=§ run", "${OTHER:-FAKE}"),
        ("user:me password:§ x", "FAKE0"),
        ("run ${DB_PASSWORD:-§} x", "FAKE"),
        ("a:\n  password: |\n    §\n  b: 1", "FAKE\n    two"),
        ("password: '§'\nb: 1", "FAKE''two"),
        ("a: {password: §, b: 1}", "FAKE"),
        ("passwords:\n- §\nb: 1", "FAKE0token"),
        ("- value: §\n  name: DB_PASSWORD\n- value: b\n  name: A", "FAKE"),
        ("data:\n  a: §\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  a: b", "FAKE"),
        ("A_TOKEN=\"§\nrm -r /data\necho \"done\"", "FAKE"),
        ("A_TOKEN={§\nrm -r /data\n", "FAKE"),
        ("# don't\n# it's PASSWORD='§' x", "$ FAKE"),
        ("A_TOKEN=\"§\"\nrun", "FAKE0one\nFAKE0two=="),
        ("password: \"§\"\nb: 1", "FAKE\n  two"),
        ("DB_PASSWORD=§\nrun", "`FAKE0"),
        ("DB_PASSWORD=§\nrun", "#{FAKE0"),
        ("DB_PASSWORD=§\nrun", "{{FAKE0"),
        ("DB_PASSWORD=§\nrun", r"FAKE\ntwo"),
        (r"printf 'DB_PASSWORD=§\nMODE=fast\n'", "FAKE"),
        ("SALT=§", "FAKE0token"),
        ("connection_string: §", "FAKE0token"),
        ("Jwt:Key=§", "FAKE"),
        ("aws configure set aws_secret_access_key § --profile a", "FAKE0token"),
        ("port 6379\nrequirepass §\n", "FAKE0token"),
        ("requirepass §", "letmein"),
        ("port 6379\r\nmasterauth \"§\"\r\nsave 60 1", "letmein"),
        ("echo \"requirepass §\" >> redis.conf", "letmein"),
        (r#"["port 6379\nrequirepass §\nsave 60 1", broken"#, "letmein"),
        ("machine h\n  login me\n  password §\n", "letmein"),
        ("DB_PASSWORD=§\nrun", "$UPERMAN99"),
        ("DB_PASSWORD=§\nrun", "$3CR3T"),
        ("  HTTP_Passwd   §\n", "FAKE0token"),
        ("proxy_set_header X-Api-Key \"§\";", "FAKE0token"),
        ("define('AUTH_SALT', '§');", "FAKE ;two"),
        ("os.environ[\"DB_PASSWORD\"] = \"§\"", "FAKE"),
        ("SetEnvironmentVariable(\"DB_PASSWORD\", \"§\", \"Machine\")", "FAKE"),
        ("echo § | docker login -u me --password-stdin", "FAKE"),
        ("echo '§' | passwd --stdin root", "FAKE two"),
        ("net user Administrator § /add", "FAKE"),
        ("sshpass -p § ssh -p 22 h", "FAKE"),
        ("redis-cli -h h -a § ping", "FAKE"),
        ("sqlcmd -U sa -P '§' -S h", "FAKE"),
        ("curl -H \"PRIVATE-TOKEN:§\" h", "FAKE"),
        ("helm --set env[0].name=DB_PASSWORD --set env[0].value=§ x", "FAKE"),
        ("<name>a.ConnectionPassword</name>\n<value>§</value>", "FAKE"),
        ("<password><![CDATA[§]]></password>", "FAKE<two"),
        ("[db]\npassword = \"\"\"§\"\"\"\nx = 1", "FAKE\ntwo"),
        ("secrets:\n  db:\n    main: §\n    mode: a,b,c,d,e\n", "FAKE0token"),
        ("[db]\npassword = §\n", "blue.horse.staple"),
        ("jdbc:oracle:thin:scott/§@db:1521/x", "FAKE"),
    ] {
        assert_eq!(hidden(&[], &text.replace('§', credential)), text.replace('§', SENSITIVE));
    }
}

#[test]
fn text_that_only_speaks_of_secrets_is_shown() {
    for text in [
        "arn:aws:secretsmanager:eu-west-1:1:secret:db-AbC123:password::",
        r#"{"secrets":[{"name":"DB_PASSWORD","valueFrom":"arn:aws:ssm:x:1:parameter/a"}]}"#,
        r#"{"secretsmanager:VersionStage":"AWSCURRENT","access_token":"minutes"}"#,
        "aws secretsmanager get-secret-value --secret-id db1 --query SecretString",
        "imagePullSecrets:\n- name: registry1\nautomountServiceAccountToken: false",
        "- secretKey: password\n  remoteRef:\n    key: prod/db1",
        "token = read()\nconnect(user, password=password)",
        "password: {{ .Values.password }}",
        "Error: invalid token: expired. Use Basic authentication.",
        "grep -q \"DB_PASSWORD=\" f\nrm -r /data\necho \"done\"",
        "echo \"Fetching token:\"\nrm -r /data\necho \"done\"",
        "read -p \"Enter password: \" PW && rm -r \"/data\"",
        "grep 'token=' f\nrm -r /data\necho 'done'",
        r#"["grep \"token=\" f\nrm -r /data\necho \"done\""]"#,
        "# Usage: login <password>\nrm -r /data\n",
        "TOKEN=`cat /run/a` PASSWORD=\"$(cat \"$f\")\" mysql -p`cat f` A_SECRET={{ a }}",
        "TOKEN=$(curl \\\n  example.com)",
        "The password isn't base64-encoded, the token EXPIRED and secret \"oauth2-proxy\" is gone.",
        "password = var.login\npassword = event.body.password\nrow[\"token\"] = token",
        "[\"DB_PASSWORD\", \"OTHER_VARIABLE1\"]",
        "net user guest /active:no",
        "Password reset",
        "password policy",
        "# Steps\nPassword rotation\nrequirepass is not set here\npasswd deploy\n",
        "A_PASSWORD=$DB2_PASSWORD B_PASSWORD=$PASSWORD1 C_PASSWORD=$1 D_PASSWORD=$K8S_PW",
        "proxy_pass backend;\nproxy_pass http://backend;\n",
        "grep 'password=\"' f && rm -r \"/data\"",
        "kubectl get secret shop1db -o json && passwd deploy2024",
    ] {
        assert_eq!(hidden(&[], text), text);
    }
}

#[test]
fn the_lines_around_a_long_secret_are_shown() {
    let (secret, hash) = ("0123456789abcdef".repeat(4), "fedcba9876543210".repeat(4));
    for copy in [secret.clone(), BASE64_STANDARD.encode(format!("{secret}  "))] {
        let script = |token| format!("{hash}\nTOKEN={token}\nrm -r /data");
        assert_eq!(hidden(&[&secret], &script(&*copy)), script(SENSITIVE));
    }
}

#[test]
fn json_that_is_shown_as_text_keeps_no_secret_in_a_field() {
    let secrets = ["731", "pässwörd", "1,2,3,4", "inner-secret"];
    for field in [r#""731""#, "731", r#""p\u00e4ssw\u00f6rd""#, r#""[\"731\"]""#, r#"{"731": 0}"#] {
        let shown = hidden(&secrets, &format!("[1,2,3,4,{field}]"));
        assert!(!shown.contains("731") && !shown.contains("ssw"), "{shown}");
    }
    assert_eq!(
        hidden(&secrets, r#"[1,2,3,4,"is inner-secret","https://a:b@host",7310]"#),
        r#"[(sensitive),"is (sensitive)","https://(sensitive)@host",7310]"#
    );
}

#[test]
fn json_is_taken_apart_only_if_its_secrets_are_found_in_its_fields() {
    let known = knowing(&["one\ntwo", r"a\nb-c", "1,2,3,4", "inner-secret"]);
    let redactor = Redactor::new(&known, &[]).unwrap();
    let wrapped = r#"["YW4gaW5uZXItc2Vj\ncmV0IGluIGl0"]"#;
    assert_eq!(redactor.value(wrapped), r#"["(sensitive)"]"#);
    for (text, opens) in
        [(r#"["one\ntwo"]"#, true), (wrapped, true), (r#"["a\nb-c"]"#, false), ("[1,2,3,4]", false)]
    {
        assert_eq!(redactor.document(text).is_some(), opens, "{text}");
    }
}

#[test]
fn a_named_field_of_a_marked_string_is_a_secret_however_short() {
    let known = Secrets { attributes: vec![WildMatch::new("password")], ..Secrets::default() };
    let marked = Value::Sensitive(Box::new(Value::String(r#"{"password": "pw4711x"}"#.into())));
    let mut found = Collected::default();
    found.add_declared(&known, &marked);
    assert!(found.declared.contains("pw4711x"));
}

#[test]
fn a_copy_is_hidden_however_it_is_escaped_cased_or_cut() {
    let quoted = |text: String| serde_json::Value::from(text).to_string();
    let deep = (0..5).fold("is FAKE\"pw\\7".to_owned(), |text, _| quoted(text));
    for (secret, text) in [
        ("FAKE\"pw\\7", deep.as_str()),
        ("FAKEä", r#"{"a": "FAKE\u00e4", broken"#),
        ("FAKE/pw 7", "?a=FAKE%252fpw%25207"),
        ("FAKE<pw>&7", "<a>FAKE&lt;pw&gt;&amp;7</a>"),
        ("fake-secret", "is FAKE-SECRET"),
        ("FAKE0a1B2c3D4e5F6g7H", "is FAKE0a1B2c."),
        ("731", r#"{"FAKE": 7310, "pin": "731", broken"#),
        ("731", &format!("{}731{}", "[".repeat(200), "]".repeat(200))),
    ] {
        let shown = hidden(&[secret], text).replace(r#""FAKE": 7310"#, "");
        assert!(shown.contains(SENSITIVE), "{text}: {shown}");
        assert!(!shown.contains("FAKE") && !shown.contains("731"), "{text}: {shown}");
    }
}

#[test]
fn a_secret_is_found_in_base64_of_any_bytes_in_any_lines() {
    let secret = "FAKE-secret-0123456789-FAKE";
    let binary = |text: &str| [&[0xff, 0xfe, 0x80, 0x81], text.as_bytes(), &[0xff]].concat();
    let utf16: Vec<_> = secret.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let plain = format!("it is {secret}.").into_bytes();
    for bytes in [plain, binary(secret), binary(&BASE64_STANDARD.encode(secret)), utf16] {
        let encoded = BASE64_STANDARD.encode(bytes);
        let lines = [&encoded[..13], &encoded[13..18], &encoded[18..35], &encoded[35..]];
        let script = lines.map(|line| format!("echo {line} >> file1\n")).concat();
        for text in [encoded.clone(), lines.join("\n"), script] {
            let shown = hidden(&[secret], &text);
            assert!(lines.iter().all(|line| !shown.contains(line)), "{text}: {shown}");
        }
    }
}

#[test]
fn compressed_data_is_hidden_if_it_holds_a_secret_or_is_too_large_to_search() {
    use std::io::Write;
    let gzip = |text: &str| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        packer.write_all(text.as_bytes()).unwrap();
        BASE64_STANDARD.encode(packer.finish().unwrap())
    };
    let script = "echo one one one one one; login inner-secret; echo one one one";
    for text in [gzip(script), gzip(&gzip(script)), gzip(&" ".repeat(3_000_000))] {
        assert_eq!(hidden(&["inner-secret"], &text), SENSITIVE);
    }
    assert_eq!(hidden(&["another-secret"], &gzip(script)), gzip(script));
}

#[test]
fn a_long_secret_is_hidden_whole() {
    let varied: String = (0..1000).map(|number| format!("é{number}")).collect();
    for secret in [varied, "A".repeat(100_000)] {
        assert_eq!(hidden(&[&secret], &format!("<{secret}>")), "<(sensitive)>");
    }
}

#[test]
fn a_long_run_of_names_is_read_once() {
    let text = "token=".repeat(50_000);
    let read: usize = assignments::find(&text).map(|value| value.len()).sum();
    assert!(read < text.len() + 2000);
    assert_eq!(hidden(&[], &format!("run {text} now")), "run token=(sensitive) now");
}

const SYNTAXES: &str = r#"(password|--token|name|value|kind: Secret|data|FAKEé-known-1|aGVsbG8gV29ybGQh|H4sIAAAA|é|7|x|[:=] ?|[ \n]|\n  |- |["'\\]|\\n|\\u00e9|%C3|&#|[\[\]{}<>|,;$@]|://){0,24}"#;

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn no_mix_of_syntaxes_breaks_a_diff_or_shows_a_known_secret(before in SYNTAXES, after in SYNTAXES, document in SYNTAXES) {
        let known = knowing(&["FAKEé-known-1", "7", &document]);
        let redactor = Redactor::new(&known, &[]).unwrap();
        let [before, after] = [before, after].map(|text| Value::String(text.into()));
        let diff = crate::diff::Differ::new(&redactor).named("text", &before, &after);
        prop_assert!(!serde_json::to_string(&diff).unwrap().contains("known-1"));
    }

    #[test]
    fn base64_is_hidden_whole_wherever_the_secret_starts(
        head in ".{0,5}", secret in "[!-~é]{4,12}", tail in ".{0,5}", url_safe: bool,
    ) {
        let engine = if url_safe { BASE64_URL_SAFE } else { BASE64_STANDARD };
        let encoded = engine.encode(format!("{head}{secret}{tail}"));
        prop_assert_eq!(hidden(&[&secret], &format!("a {encoded} z")), "a (sensitive) z");
    }

    #[test]
    fn base64_in_lines_or_for_a_url_is_hidden_whole_and_so_is_a_layer_in_it(
        head in "[ >?~é]{0,90}", secret in "[!-~é]{8,70}", tail in "[ >?~é]{0,90}",
        twice: bool, url_safe: bool,
        width in prop::sample::select(&[24, 64, 70, 76, 140, usize::MAX]),
        before in prop::sample::select(&["cat <<EOF", "# ----------------------------------------", "cat >/etc/application/secrets/database_config"]),
        after in prop::sample::select(&["EOF", "--0123456789abcdef0123456789abcdef0123456789abcdef"]),
        line_break in prop::sample::select(&["\n", "\r\n", "\n    ", "\\n", " \\\n# ", r"\\n\\t"]),
    ) {
        let inner = if twice { BASE64_STANDARD.encode(&secret) } else { secret.clone() };
        let engine = if url_safe { BASE64_URL_SAFE } else { BASE64_STANDARD };
        let encoded = engine.encode(format!("{head}{inner}{tail}"));
        let lines = encoded.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
        let block = lines.collect::<Vec<_>>().join(line_break);
        let shown = hidden(&[&secret], &format!("{before}\n{block}\n{after}\n# end"));
        // Padding may be left on a line of its own.
        let rest = shown.replace(line_break, "").replace(['=', '\n'], "");
        prop_assert_eq!(rest, format!("{before}{SENSITIVE}{after}# end").replace(line_break, ""), "{}", block);
    }
}
