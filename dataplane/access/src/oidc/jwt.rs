//! Checking a signed JWT against a provider's keys. Only algorithms with a public key are known here.

use super::refuse;
use crate::Result;
use crate::secret::decode;
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};
use serde::Deserialize;
use serde_json::{Map, Value};

/// A token whose signature has not been checked.
pub struct Token<'a> {
    header: Header,
    claims: Claims,
    signed: &'a str,
    signature: Vec<u8>,
}

#[derive(Deserialize)]
pub struct Claims(Map<String, Value>);

/// A JSON Web Key.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Key {
    kid: Option<String>,
    alg: Option<String>,
    r#use: Option<String>,
    kty: String,
    crv: String,
    n: String,
    e: String,
    x: String,
    y: String,
}

impl Token<'_> {
    pub fn parse(text: &str) -> Option<Token<'_>> {
        let (signed, signature) = text.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let header: Header = serde_json::from_slice(&decode(header)?).ok()?;
        let claims = serde_json::from_slice(&decode(claims)?).ok()?;
        header.crit.is_none().then_some(Token { header, claims, signed, signature: decode(signature)? })
    }

    pub fn check(&self, issuer: &str, audiences: &[&String], now: u64) -> Result<()> {
        const SKEW_SECONDS: f64 = 60.0;
        let (claims, now) = (&self.claims, now as f64);
        let fault = if claims.text("iss").map(|it| it.trim_end_matches('/')) != Some(issuer) {
            "is from another issuer"
        } else if !claims.texts("aud").any(|given| audiences.iter().any(|own| *own == given)) {
            "is for another audience"
        } else if claims.get("exp").and_then(Value::as_f64).is_none_or(|end| now >= end + SKEW_SECONDS) {
            "has expired"
        } else if claims.get("nbf").is_some_and(|it| it.as_f64().is_none_or(|start| now < start - SKEW_SECONDS)) {
            "is not valid yet"
        } else if claims.get("events").is_some() {
            "tells of an event, such as a logout"
        } else {
            return Ok(());
        };
        Err(refuse(format!("The token {fault}.")))
    }

    pub fn is_signed_by(&self, keys: &[Key]) -> bool {
        let Header { alg, kid, .. } = &self.header;
        let fits = |key: &&Key| (kid.is_none() || key.kid == *kid) && key.alg.as_ref().is_none_or(|own| own == alg);
        keys.iter().filter(fits).any(|key| key.verify(alg, self.signed.as_bytes(), &self.signature).is_some())
    }

    pub fn claims(self, keys: &[Key]) -> Result<Claims> {
        self.is_signed_by(keys).then_some(self.claims).ok_or_else(|| refuse("The provider did not sign the token."))
    }
}

impl Claims {
    /// A name that is not a claim by itself is a path, such as Keycloak's `realm_access.roles`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let nested = || {
            let mut steps = name.split('.');
            let first = self.0.get(steps.next()?)?;
            steps.try_fold(first, |value, step| value.get(step))
        };
        self.0.get(name).or_else(nested)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    /// A claim that is a list, or one text.
    pub fn texts(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.get(name).map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        values.into_iter().flatten().filter_map(Value::as_str)
    }

    /// Takes in what the UserInfo endpoint says.
    pub fn add(&mut self, more: Value) -> Result<()> {
        match more {
            Value::Object(more) if more.get("sub") == self.0.get("sub") => {
                more.into_iter().for_each(|(name, value)| _ = self.0.entry(name).or_insert(value));
                Ok(())
            }
            _ => Err(refuse("The provider described another user than the one who logged in.")),
        }
    }
}

impl Key {
    /// The signing keys of a key set.
    pub fn set(document: &Value) -> Vec<Key> {
        let keys = document["keys"].as_array().into_iter().flatten().filter_map(|key| Key::deserialize(key).ok());
        keys.filter(|key| key.r#use.as_deref().is_none_or(|it| it == "sig")).collect()
    }

    fn verify(&self, algorithm: &str, message: &[u8], signature: &[u8]) -> Option<()> {
        let rsa = |parameters| {
            // Some providers write the modulus as a signed number.
            let n: Vec<u8> = decode(&self.n)?.into_iter().skip_while(|byte| *byte == 0).collect();
            RsaPublicKeyComponents { n, e: decode(&self.e)? }.verify(parameters, message, signature).ok()
        };
        let point = || Some([vec![4], decode(&self.x)?, decode(&self.y)?].concat());
        let curve = |algorithm, key: Vec<u8>| UnparsedPublicKey::new(algorithm, key).verify(message, signature).ok();
        match (algorithm, &*self.kty, &*self.crv) {
            ("RS256", "RSA", _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
            ("RS384", "RSA", _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA384),
            ("RS512", "RSA", _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA512),
            ("PS256", "RSA", _) => rsa(&signature::RSA_PSS_2048_8192_SHA256),
            ("PS384", "RSA", _) => rsa(&signature::RSA_PSS_2048_8192_SHA384),
            ("PS512", "RSA", _) => rsa(&signature::RSA_PSS_2048_8192_SHA512),
            ("ES256", "EC", "P-256") => curve(&signature::ECDSA_P256_SHA256_FIXED as Algorithm, point()?),
            ("ES384", "EC", "P-384") => curve(&signature::ECDSA_P384_SHA384_FIXED, point()?),
            ("EdDSA" | "Ed25519", "OKP", "Ed25519") => curve(&signature::ED25519, decode(&self.x)?),
            _ => None,
        }
    }
}

type Algorithm = &'static dyn signature::VerificationAlgorithm;

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    /// Extensions that must be understood, and none is.
    crit: Option<Value>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::encode;
    use ring::signature::{Ed25519KeyPair, KeyPair};
    use serde_json::json;

    fn accepts(header: Value, changes: Value, signer: u8) -> bool {
        let pair = |seed| Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap();
        let key = json!({ "kty": "OKP", "crv": "Ed25519", "kid": "one", "x": encode(pair(1).public_key()) });
        let mut claims = json!({ "iss": "https://id.test/", "aud": ["other", "penstock"], "exp": 2000, "sub": "ann" });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let signed = [header, claims].map(|part| encode(part.to_string())).join(".");
        let text = format!("{signed}.{}", encode(pair(signer).sign(signed.as_bytes())));
        Token::parse(&text).is_some_and(|token| {
            token.check("https://id.test", &[&"penstock".into()], 1000).is_ok()
                && token.claims(&Key::set(&json!({ "keys": [7, key] }))).is_ok()
        })
    }

    #[test]
    fn only_a_current_token_for_us_from_the_provider_is_accepted() {
        let header = || json!({ "alg": "EdDSA", "kid": "one" });
        assert!(accepts(header(), json!({}), 1) && accepts(header(), json!({ "aud": "penstock", "exp": 950 }), 1));
        assert!(!accepts(header(), json!({}), 2));
        for wrong in [
            json!({ "iss": "https://id.test.example" }),
            json!({ "aud": "other" }),
            json!({ "aud": null }),
            json!({ "exp": 900 }),
            json!({ "exp": "2000" }),
            json!({ "nbf": 1100 }),
            json!({ "nbf": "1100" }),
            json!({ "events": {} }),
        ] {
            assert!(!accepts(header(), wrong.clone(), 1), "{wrong}");
        }
        for wrong in [
            json!({ "alg": "none" }),
            json!({ "alg": "HS256" }),
            json!({ "alg": "RS256" }),
            json!({ "alg": "EdDSA", "kid": "two" }),
            json!({ "alg": "EdDSA", "crit": ["b64"] }),
        ] {
            assert!(!accepts(wrong.clone(), json!({}), 1), "{wrong}");
        }
    }

    #[test]
    fn groups_may_be_nested_or_named_by_a_url() {
        let claims = json!({ "realm": { "roles": ["a", "b"] }, "https://id.test/groups": "c" });
        let claims = Claims::deserialize(claims).unwrap();
        assert!(claims.texts("realm.roles").eq(["a", "b"]) && claims.texts("https://id.test/groups").eq(["c"]));
    }
}
