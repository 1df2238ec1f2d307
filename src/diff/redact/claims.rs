//! What the name of an attribute, a key or a variable says about its value.

use super::recent::Recent;
use super::words;
use crate::plan::Value;

/// How firmly a name says that its value is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// A name like `routing_key` or `webhook_url`. The value must also have a long random part.
    Faint,
    /// A name like `connection_string`. The value must also look random, and have no settings in it.
    Opaque,
    /// A name like `secrets` or `API_TOKEN_CI`. The value must also look like a secret.
    Possible,
    /// A name like `DB_PASSWORD_READONLY`. The value must look like a secret or a passphrase.
    PossiblePassword,
    /// A name like `DB_SECRET`. A value made of words may still be the name of the secret.
    Certain,
    /// A name like `DB_PASSWORD`.
    Password,
    /// The `data` of a Kubernetes Secret, in which the value of every key is secret.
    EveryEntry,
}

/// In a text, only the names with one of these or one of [`OTHER_SPELLINGS`] in them are read.
const STEMS: [&str; 11] =
    ["hook", "pass", "secret", "token", "key", "cred", "auth", "psk", "salt", "erlang", "snmp"];

/// Fragments of `pw`, `pat` and `connection_string`. Searching for the fragments is several times
/// faster than searching for the words, which are too short or too common.
const OTHER_SPELLINGS: [&str; 12] =
    ["pwd", "Pwd", "PWD", "_pw", "_PW", "pw=", "pw:", "pw\"", "_PAT", "n_str", "nStr", "N_STR"];

pub const LONGEST_NAME: usize = 100;
const SHORTEST_POSSIBLE: usize = 8;
const SHORTEST_RANDOM: usize = 16;

/// How many elements of a list may stand between a name and its value.
const SPLIT_PAIR_REACH: usize = 64;

/// These endings are compared with a name after its separators are removed.
const PASSWORD_ENDINGS: [&str; 6] =
    ["password", "passwd", "passphrase", "passcode", "requirepass", "masterauth"];
const CERTAIN_ENDINGS: [&str; 27] = [
    "erlangcookie",
    "snmpcommunity",
    "authsalt",
    "loggedinsalt",
    "noncesalt",
    "jwtkey",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "accountkey",
    "appkey",
    "authkey",
    "clientkey",
    "customerkey",
    "encryptionkey",
    "integrationkey",
    "licensekey",
    "masterkey",
    "privatekey",
    "secretkey",
    "secretkeybase",
    "sessionkey",
    "sharedkey",
    "signingkey",
    "storagekey",
    "subscriptionkey",
];
const PASSWORD_WORDS: [&str; 4] = ["pass", "pwd", "pw", "psk"];
const POSSIBLE_PARTS: [&str; 7] =
    ["password", "secret", "token", "apikey", "privatekey", "credential", "creds"];

/// Last words that only say how the value is written, or which of several it is, as in
/// `private_key_pem` and `DB_PASSWORD_PROD`.
const QUALIFIERS: &str = "b base current data dev hash hex json new old pem plain plaintext \
    previous prod production staging string test text value";

/// A last word that makes the value a fact about something, as in `secret_name`.
const DESCRIPTIVE: &str = "action address algorithm alias arn audience class count date days \
    description dir directory domain duration email enabled endpoint env environment expiration \
    expiry expression field file filename fingerprint format from group header host hostname id identifier \
    image interval issuer kind label length level lifetime location method mode mount name \
    namespace param parameter path pattern policy port prefix project provider ref reference \
    region registry repository role schedule scope selector size source stages state status store \
    strategy suffix tag template time timeout ttl type unit uri url used user username validity \
    variable vault version zone";

/// Parts of a name that make its value the name of a secret, or a token that grants nothing.
const DISCLAIMERS: &str = "cgipass creationtoken existing grpcpass idempotency locktoken maxtoken \
    nexttoken pagetoken pullsecret wsgipass";

/// Words before `key` that make it a public key, or the key of an object, a table or a cache.
const PLAIN_KEYS: &str = "cache hash host kms object partition pub public range row s sort ssh tag";

impl Claim {
    pub fn from_name(name: &str) -> Option<Self> {
        thread_local!(static KNOWN: Recent<Option<Claim>> = Recent::new());
        KNOWN.with(|known| {
            known.get(name).unwrap_or_else(|| {
                let claim = Self::from_words(name);
                known.set(name, claim);
                claim
            })
        })
    }

    fn from_words(name: &str) -> Option<Self> {
        if name.len() > LONGEST_NAME || !has_stem(name) {
            return None;
        }
        // Before a colon stands a service, as in `secretsmanager:VersionStage`, or a section of
        // .NET settings, as in `Jwt:Key`.
        let has_sections = name.starts_with(char::is_uppercase);
        let mut words = split_words(if has_sections { name } else { name.rsplit(':').next()? });
        while words.len() > 1 && words.last().is_some_and(|last| is_among(QUALIFIERS, last)) {
            words.pop();
        }
        let ((last, earlier), joined) = (words.split_last()?, words.concat());
        let is_plain_key =
            last == "key" && earlier.last().is_none_or(|word| is_among(PLAIN_KEYS, word));
        if joined.contains("webhook") && is_among("webhook url uri endpoint", last) {
            return Some(Self::Faint);
        }
        // With its secret id, anyone can log in as a role of HashiCorp Vault.
        let is_login = ["vaultsecretid", "rolesecretid"].iter().any(|end| joined.ends_with(end))
            && !joined.contains("keyvault");
        if is_login || joined.ends_with("passworduser") {
            return Some(Self::Opaque);
        }
        if is_descriptive_word(last)
            || is_plain_key
            || DISCLAIMERS.split(' ').any(|part| joined.contains(part))
        {
            return None;
        }
        // An annotation such as `example.io/tls-secret` names a Kubernetes Secret.
        let is_annotation = last == "secret" && name.contains('/') && name.contains(".io/");
        let is_password = PASSWORD_WORDS.contains(&last.as_str())
            || PASSWORD_ENDINGS.iter().any(|end| joined.ends_with(end));
        let is_certain = CERTAIN_ENDINGS.iter().any(|end| joined.ends_with(end));
        let has_password = earlier.iter().any(|word| PASSWORD_ENDINGS.contains(&word.as_str()));
        let is_opaque = is_among("authorization pat salt", last)
            || joined.ends_with("originverify")
            || words.windows(2).any(|pair| {
                pair[0].starts_with("conn") && is_among("str string strings", &pair[1])
            })
            || joined.ends_with("connection") && name.to_ascii_lowercase().ends_with("string");
        let is_possible = POSSIBLE_PARTS.iter().any(|part| joined.contains(part))
            || name.ends_with("_KEY")
            || last == "auth"
            || name == "Authorization";
        [
            (is_password, Self::Password),
            (is_certain && !is_annotation, Self::Certain),
            (has_password, Self::PossiblePassword),
            (is_possible, Self::Possible),
            (is_opaque, Self::Opaque),
            (last == "key", Self::Faint),
        ]
        .into_iter()
        .find_map(|(applies, claim)| applies.then_some(claim))
    }

    /// The claim on the entry `name` of `map`. `outer` is the claim on the map itself.
    pub fn for_entry(map: &Value, name: &str, outer: Option<Self>) -> Option<Self> {
        let own = match name {
            "value" | "Value" | "ParameterValue" | "insecure_value" => Self::of_pair(map),
            "data" | "stringData" if map.get("kind").as_str() == Some("Secret") => {
                Some(Self::EveryEntry)
            }
            "secret_id" if !map.get("role_id").is_empty() => Some(Self::Opaque),
            _ if names_a_stored_secret(map, name) => Some(Self::Possible),
            _ => Self::from_name(name).max(Self::of_prefixed_pair(map, name)),
        };
        own.max(outer.and_then(|outer| outer.on_entry(name)))
    }

    /// The claim on an element of a list comes from the list's own name, or from the option before the element.
    pub fn for_item(list: &[Value], at: usize, outer: Option<Self>) -> Option<Self> {
        let Some(text) = list.get(at)?.scalar_text() else {
            return Self::of_split_pair(list, at);
        };
        let option = at.checked_sub(1).and_then(|before| list[before].as_str());
        let option =
            option.filter(|option| option.starts_with("--") && !option.contains(['=', ' ']));
        outer.max(option.filter(|_| !text.starts_with('-')).and_then(Self::from_name))
    }

    /// The claim on Helm's setting `env[0].value` that the setting `env[0].name` makes.
    fn of_split_pair(list: &[Value], at: usize) -> Option<Self> {
        let path = list[at].get("name").as_str()?.strip_suffix(".value")?;
        let mut near =
            list.iter().skip(at.saturating_sub(SPLIT_PAIR_REACH)).take(2 * SPLIT_PAIR_REACH);
        let names_it = |other: &&Value| {
            other.get("name").as_str().and_then(|name| name.strip_suffix(".name")) == Some(path)
        };
        Self::from_name(near.find(names_it)?.get("value").as_str()?)
    }

    /// The claim on the value of a `name` and `value` pair.
    fn of_pair(pair: &Value) -> Option<Self> {
        let is_flagged = ["sensitive", "secret", "is_secret"]
            .iter()
            .any(|key| *pair.get(key) == Value::Bool(true));
        let names = ["name", "Name", "key", "Key", "ParameterKey"].into_iter();
        let claims = names.filter_map(|key| Self::from_name(pair.get(key).as_str()?));
        claims.chain(is_flagged.then_some(Self::Certain)).max()
    }

    /// The claim on `header_value` that `header_name` makes, and the like.
    fn of_prefixed_pair(pair: &Value, name: &str) -> Option<Self> {
        let (start, siblings) = match name.strip_suffix("alue")? {
            start if start.ends_with("_v") => (start.strip_suffix('v')?, ["name", "key"]),
            start => (start.strip_suffix('V')?, ["Name", "Key"]),
        };
        let claim = |sibling| Self::from_name(pair.get(&format!("{start}{sibling}")).as_str()?);
        siblings.into_iter().filter_map(claim).max()
    }

    /// What a claim on a map says about one of its entries.
    pub fn on_entry(self, name: &str) -> Option<Self> {
        match self {
            Self::Faint => None,
            Self::EveryEntry => Some(Self::Certain),
            _ if name == "value" => Some(self),
            Self::Opaque
            | Self::Possible
            | Self::PossiblePassword
            | Self::Certain
            | Self::Password => {
                let is_plain = is_descriptive(name) || name.eq_ignore_ascii_case("key");
                (!is_plain).then_some(self.min(Self::Possible))
            }
        }
    }

    /// Whether the copies of a value that the claim holds for are secret too. The copies of a name or
    /// an address are not, because a reviewer has to see them.
    pub fn covers_copies(self, value: &str) -> bool {
        matches!(self, Self::Password | Self::PossiblePassword) || !words::is_name(value.trim())
    }

    pub fn holds_for(self, value: &str) -> bool {
        if self >= Self::Certain {
            return !words::stands_for_no_secret(value);
        }
        if self == Self::PossiblePassword && words::is_passphrase(value) {
            return true;
        }
        // An HTTP header has a scheme before its token.
        let is_scheme = |word: &str| word.starts_with(char::is_uppercase) && words::is_wordy(word);
        let token = value.trim().split_once(' ').filter(|(scheme, _)| is_scheme(scheme));
        let token = token.map_or(value.trim(), |(_, token)| token);
        if token.contains(char::is_whitespace) || token.starts_with(['{', '[']) {
            return false;
        }
        if self >= Self::Possible {
            return token.len() >= SHORTEST_POSSIBLE
                && !words::is_name(token)
                && !words::stands_for_no_secret(token);
        }
        if self == Self::Opaque {
            let setting = token.trim_end_matches('=').split_once('=');
            return words::looks_random(token)
                && !setting.is_some_and(|(name, _)| words::is_wordy(name))
                && !words::is_address(token)
                && !words::stands_for_no_secret(token);
        }
        let is_random = |word: &str| word.len() >= SHORTEST_RANDOM && !words::is_wordy(word);
        token.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
            && (token.starts_with("http") || !words::stands_for_no_secret(token))
    }
}

/// Whether the entries beside `name` show that its value names a secret in a store.
pub fn names_a_stored_secret(map: &Value, name: &str) -> bool {
    matches!(name, "secret" | "secretKey")
        && ["version", "items", "remoteRef"].iter().any(|key| !map.get(key).is_empty())
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether the name says that its value is a name, a place or a setting.
pub fn is_descriptive(name: &str) -> bool {
    split_words(name).last().is_some_and(|last| is_descriptive_word(last))
}

fn is_descriptive_word(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    DESCRIPTIVE.split(' ').any(|known| known == word || known == singular)
}

fn has_stem(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with("pat")
        || ["pw", "conn", "verify"].iter().any(|part| name.contains(part))
        || STEMS.iter().any(|stem| name.contains(stem))
}

/// What to search a text for, to find the names that may make a claim.
pub fn stem_spellings() -> impl Iterator<Item = String> {
    let cased = STEMS.iter().flat_map(|stem| {
        [(*stem).to_owned(), stem[..1].to_uppercase() + &stem[1..], stem.to_uppercase()]
    });
    cased.chain(OTHER_SPELLINGS.map(str::to_owned))
}

/// The words of `snake_case`, `camelCase` and the like, in lower case and without digits.
fn split_words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for letter in name.chars() {
        let continues = previous.is_ascii_alphabetic()
            && !(previous.is_ascii_lowercase() && letter.is_ascii_uppercase());
        match words.last_mut() {
            _ if !letter.is_ascii_alphabetic() => {}
            Some(word) if continues => word.push(letter.to_ascii_lowercase()),
            _ => words.push(letter.to_ascii_lowercase().into()),
        }
        previous = letter;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_how_likely_its_value_is_a_secret() {
        let none =
            "secret_name passwordLength kms_key_id existingSecret bypass key S3_KEY SSH_PUBLIC_KEY";
        for (names, claim) in [
            ("DB_PASSWORD PGPASSWORD smtp.pass requirepass", Some(Claim::Password)),
            (
                "clientSecret x-api-key private_key_pem token2 Jwt:Key AUTH_SALT",
                Some(Claim::Certain),
            ),
            ("DB_PASSWORD_READONLY", Some(Claim::PossiblePassword)),
            ("secrets API_TOKEN_CI STRIPE_KEY credentials", Some(Claim::Possible)),
            (
                "SALT connection_string ConnectionStrings__Db AZDO_PAT VAULT_SECRET_ID",
                Some(Claim::Opaque),
            ),
            ("secret_id key_vault_secret_id fastcgi_pass connection compat", None),
            (none, None),
        ] {
            names.split(' ').for_each(|name| assert_eq!(Claim::from_name(name), claim, "{name}"));
        }
    }
}
