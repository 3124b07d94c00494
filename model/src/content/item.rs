//! One piece of content, and the link that it may safely become.

use serde::{Deserialize, Serialize};
use url::Url;

const TEXT_BYTES: usize = 8 << 10;
const URL_BYTES: usize = 2 << 10;
/// An image that is part of the rule, and so is there without a network.
pub const INLINE_IMAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Item {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub data: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Text,
    Url,
    Image,
    Email,
    Phone,
    FbProfile,
    TwProfile,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Text, Self::Url, Self::Image, Self::Email, Self::Phone, Self::FbProfile, Self::TwProfile];

    pub fn name(self) -> &'static str {
        ["text", "url", "image", "email", "phone", "fbprofile", "twprofile"][self as usize]
    }
}

impl Item {
    /// Trimmed, or what is wrong with it.
    pub fn checked(self) -> Result<Self, String> {
        let item = Self { data: self.data.trim().replace("\r\n", "\n"), ..self };
        let (is_sound, expected) = match item.kind {
            Kind::Text => {
                let is_plain = !item.data.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'));
                (
                    is_plain && (1..=TEXT_BYTES).contains(&item.data.len()),
                    "text of up to 8 KiB, without control characters",
                )
            }
            Kind::Url => (item.link().is_some(), "an address that starts with https:// or http://, without a login"),
            Kind::Image => (
                item.link().is_some() || item.inline_image().is_some(),
                "an address that starts with https:// or http://, or a PNG, JPEG, GIF or WebP of up to 256 KiB as a base64 `data:` URL",
            ),
            Kind::Email => (item.link().is_some(), "an address such as info@example.org"),
            Kind::Phone => (item.link().is_some(), "a number such as +49 30 1234567"),
            Kind::FbProfile => (item.link().is_some(), "a Facebook user name, or the address of a profile there"),
            Kind::TwProfile => {
                (item.link().is_some(), "a handle such as @name, or the address of a profile on x.com or twitter.com")
            }
        };
        if is_sound { Ok(item) } else { Err(format!("`{}` takes {expected}", item.kind.name())) }
    }

    /// Its scheme is `https`, `http`, `mailto` or `tel`, even if the item was never checked.
    pub fn link(&self) -> Option<String> {
        let data = Some(self.data.as_str()).filter(|data| data.len() <= URL_BYTES)?;
        let has_only = |text: &str, more: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
        };
        let profile = |hosts: &[&str], more, longest| match web_address(data) {
            Some(url) => {
                let host = url.host_str()?;
                let is_there = hosts
                    .iter()
                    .any(|own| host.strip_suffix(own).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')));
                (is_there && url.path().len() > 1).then(|| url.into())
            }
            None => {
                let name = data.strip_prefix('@').unwrap_or(data);
                (has_only(name, more) && name.len() <= longest).then(|| format!("https://{}/{name}", hosts[0]))
            }
        };
        match self.kind {
            Kind::Text => None,
            Kind::Url | Kind::Image => web_address(data).map(Into::into),
            Kind::Email => {
                let (user, domain) = data.split_once('@').filter(|(user, _)| has_only(user, ".+-_'"))?;
                let url::Host::Domain(domain) = url::Host::parse(domain).ok()? else { return None };
                let is_domain = domain.contains('.') && domain.split('.').all(|label| has_only(label, "-"));
                is_domain.then(|| format!("mailto:{user}@{domain}"))
            }
            Kind::Phone => {
                // As in +49 (0)30, where the 0 is dialled only from within the country.
                let (plus, number) =
                    data.strip_prefix('+').map_or(("", data.into()), |rest| ("+", rest.replace("(0)", "")));
                let digits = number.replace([' ', '-', '.', '/', '(', ')'], "");
                ((3..=15).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit()))
                    .then(|| format!("tel:{plus}{digits}"))
            }
            Kind::FbProfile => profile(&["facebook.com", "fb.com"], ".-", 75),
            Kind::TwProfile => profile(&["x.com", "twitter.com"], "_", 15),
        }
    }

    /// The media type and base64 of an image that is given in place. Never SVG, which can hold scripts.
    pub fn inline_image(&self) -> Option<(&str, &str)> {
        let (media_type, base64) = self.data.strip_prefix("data:")?.split_once(";base64,")?;
        let is_base64 =
            !base64.is_empty() && base64.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let is_picture =
            self.kind == Kind::Image && ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type);
        (is_picture && is_base64 && base64.len() <= INLINE_IMAGE_BYTES.div_ceil(3) * 4).then_some((media_type, base64))
    }
}

/// A login before the host is how a link pretends to lead elsewhere.
fn web_address(text: &str) -> Option<Url> {
    let url =
        Url::parse(text).ok().filter(|_| !text.contains(|c: char| c.is_whitespace() || crate::steers_terminal(c)))?;
    (matches!(url.scheme(), "https" | "http") && url.username().is_empty() && url.password().is_none()).then_some(url)
}

#[cfg(test)]
mod tests {
    use Kind::{Email, FbProfile, Image, Phone, Text, TwProfile, Url};

    use super::*;

    #[test]
    fn each_kind_gives_its_link() {
        for (kind, data, link) in [
            (Text, "two\r\nlines", None),
            (Url, " https://example.org/menü ", Some("https://example.org/men%C3%BC")),
            (Image, "data:image/png;base64,iVBORw0KGgo=", None),
            (Email, "o'neil+x@Bücher.example", Some("mailto:o'neil+x@xn--bcher-kva.example")),
            (Phone, "+49 (0)30 123-45", Some("tel:+493012345")),
            (Phone, "(030) 12345", Some("tel:03012345")),
            (FbProfile, "some.venue", Some("https://facebook.com/some.venue")),
            (FbProfile, "https://www.facebook.com/profile.php?id=4", Some("https://www.facebook.com/profile.php?id=4")),
            (TwProfile, "@some_venue", Some("https://x.com/some_venue")),
        ] {
            assert_eq!(Item { kind, data: data.into() }.checked().unwrap().link().as_deref(), link);
        }
    }

    #[test]
    fn nothing_unsafe_passes_or_becomes_a_link() {
        for (kind, data) in [
            (Text, ""),
            (Text, "\x1b[2J"),
            (Url, "javascript:alert(1)"),
            (Url, "java\nscript:alert(1)"),
            (Url, "intent://scan#Intent;end"),
            (Url, "https://bank.example@evil.example/"),
            (Url, "data:image/png;base64,AAAA"),
            (Image, "data:image/svg+xml;base64,AAAA"),
            (Image, "file:///etc/passwd"),
            (Email, "a@b.example?bcc=c"),
            (Email, "a@localhost"),
            (Phone, "*#06#"),
            (FbProfile, "https://notfacebook.com/x"),
            (TwProfile, "../home"),
        ] {
            let item = Item { kind, data: data.into() };
            assert!(item.link().is_none() && item.inline_image().is_none() && item.checked().is_err(), "{data}");
        }
    }
}
