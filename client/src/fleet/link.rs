//! An enrolment link: `https://HOST:PORT/enrol/CODE#pin=HEX`.

use std::{fmt, str::FromStr};

use reqwest::Url;

use crate::{Trust, is_loopback};

const PAGE: &str = "/enrol/";
const IN_APP: &str = "umfeld://enrol";

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The hub's address, with no `/` at its end.
    pub hub: String,
    pub code: String,
    pub proof: Proof,
}

/// How the hub proves who it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    /// By the usual authorities.
    Usual,
    /// By the certificate with this SHA-256.
    Pin([u8; 32]),
    /// By any certificate from the authority with this SHA-256, so that the link outlasts a renewal.
    Authority([u8; 32]),
}

impl Proof {
    pub fn trust(self) -> Trust {
        match self {
            Self::Usual => Trust::System,
            Self::Pin(pin) => Trust::Pin(pin),
            Self::Authority(pin) => Trust::PinnedAuthority(pin),
        }
    }
}

impl Link {
    /// The same as a link that opens the app.
    pub fn in_app(&self) -> String {
        Url::parse_with_params(IN_APP, [("link", self.to_string())]).expect("it is a URL").into()
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{PAGE}{}", self.hub, self.code)?;
        match self.proof {
            Proof::Usual => Ok(()),
            Proof::Pin(pin) => write!(f, "#pin={}", hex::encode(pin)),
            Proof::Authority(pin) => write!(f, "#ca={}", hex::encode(pin)),
        }
    }
}

/// From either form.
impl FromStr for Link {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const NO_LINK: &str = "this is not an enrolment link, which looks like https://HOST/enrol/CODE";
        let mut url = Url::parse(text.trim()).map_err(|_| NO_LINK)?;
        if url.as_str().starts_with(IN_APP) {
            let inner = url.query_pairs().find(|(key, _)| key == "link");
            url = inner.and_then(|(_, link)| Url::parse(&link).ok()).ok_or(NO_LINK)?;
        }
        let (prefix, code) = url.path().rsplit_once(PAGE).ok_or(NO_LINK)?;
        if code.is_empty() || !code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(NO_LINK);
        }
        if !(url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url) && url.fragment().is_none()) {
            return Err("an enrolment link starts with https://");
        }
        let pin = |digits| hex::decode(digits).ok()?.try_into().ok();
        let proof = match url.fragment().map(|fragment| fragment.split_once('=')) {
            None => Some(Proof::Usual),
            Some(Some(("pin", digits))) => pin(digits).map(Proof::Pin),
            Some(Some(("ca", digits))) => pin(digits).map(Proof::Authority),
            Some(_) => None,
        };
        Ok(Self {
            hub: url.origin().ascii_serialization() + prefix,
            code: code.into(),
            proof: proof.ok_or("the link is damaged or cut short; copy all of it")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_survives_both_forms_and_no_part_of_it_loses_the_pin_for_another() {
        for proof in [Proof::Usual, Proof::Pin([7; 32]), Proof::Authority([9; 32])] {
            let link = Link { hub: "https://example.org:7878/study".into(), code: "c0de".into(), proof };
            for text in [link.to_string(), link.in_app()] {
                assert_eq!(text.parse().as_ref(), Ok(&link));
                let mut parts = (0..text.len()).filter_map(|end| text[..end].parse::<Link>().ok());
                assert!(parts.all(|part| part.proof == Proof::Usual));
            }
        }
        for text in ["http://example.org/enrol/a", "file:///enrol/a", "https://example.org/enrol/", "umfeld://enrol"] {
            assert!(text.parse::<Link>().is_err(), "{text}");
        }
    }
}
