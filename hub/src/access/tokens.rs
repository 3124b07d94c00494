//! Tokens, of which only digests are stored, and the rate that each may ask at.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use axum::http::StatusCode;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use umfeld_model::{Text, Time};
use utoipa::ToSchema;

use super::{ADMIN, Client, random};
use crate::{
    Hub, Map, Refusal, limits,
    log::Order,
    now,
    refusal::Result,
    seams::{Change, Store},
};

pub const ADMIN_TOKEN_FILE: &str = "admin.token";
const TOKEN: &str = "token/";
const BURST: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub client: Client,
    #[schema(value_type = String, format = DateTime)]
    pub created: Time,
}

pub struct Tokens {
    store: Arc<dyn Store>,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    by_digest: Map<String, Holder>,
    digests: Map<Text, String>,
}

struct Holder {
    client: Arc<Client>,
    created: Time,
    /// Each request moves this on, and it may run ahead of the clock by a burst.
    booked_until: Mutex<Instant>,
}

/// A secret has 256 random bits, so a plain hash cannot be searched.
pub fn digest(secret: &str) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, secret.as_bytes()))
}

/// It starts with a letter, so that no command takes it for an option.
pub fn new_secret() -> String {
    format!("um_{}", BASE64_URL_SAFE_NO_PAD.encode(random::<32>()))
}

impl Known {
    fn insert(&mut self, digest: String, Token { client, created }: Token) {
        self.digests.insert(client.name.clone(), digest.clone());
        self.by_digest
            .insert(digest, Holder { client: client.into(), created, booked_until: Mutex::new(Instant::now()) });
    }

    fn remove(&mut self, name: &str) -> Option<Holder> {
        self.by_digest.remove(&self.digests.remove(name)?)
    }
}

impl Holder {
    fn token(&self) -> Token {
        Token { client: (*self.client).clone(), created: self.created }
    }
}

impl Tokens {
    /// The admin's token is whatever its file says, and is made anew if that is missing.
    pub async fn load(store: Arc<dyn Store>, folder: &Path) -> anyhow::Result<Self> {
        let mut known = Known::default();
        for (digest, token) in store.list_json(TOKEN).await? {
            known.insert(digest, token);
        }
        let path = folder.join(ADMIN_TOKEN_FILE);
        let secret = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let secret = new_secret();
                crate::folder::write_private(&path, |file| writeln!(file, "{secret}")).map(|()| secret)
            }
            read => read,
        };
        let secret = secret.with_context(|| format!("cannot use {}", path.display()))?;
        let secret = secret.trim_start_matches('\u{feff}').trim();
        ensure!(secret.len() >= 16, "{} is too short for a token; remove it to get a new one", path.display());
        known.insert(digest(secret), Token { client: Client::admin(), created: now() });
        Ok(Self { store, known: RwLock::new(known) })
    }
}

impl Hub {
    /// Whose the secret is. Counts as one of their requests.
    pub fn admit(&self, secret: &str) -> Result<Arc<Client>> {
        self.admit_digest(&digest(secret))
    }

    pub(crate) fn admit_digest(&self, digest: &str) -> Result<Arc<Client>> {
        let known = self.tokens.known.read();
        let unknown = || Refusal::new(StatusCode::UNAUTHORIZED, "the token is unknown, or was revoked");
        let holder = known.by_digest.get(digest).ok_or_else(unknown)?;
        let rate = if holder.client.device.is_some() { limits::DEVICE_RATE } else { limits::CLIENT_RATE };
        let (now, mut booked_until) = (Instant::now(), holder.booked_until.lock());
        if *booked_until > now + BURST {
            let reason = format_args!("the token is over its limit of {rate} requests a second");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, reason));
        }
        *booked_until = now.max(*booked_until) + Duration::from_secs(1) / rate;
        Ok(holder.client.clone())
    }

    /// Gives the secret, which the hub does not keep.
    pub async fn issue(&self, client: Client) -> Result<(String, Token)> {
        self.issue_with(client, new_secret(), Vec::new()).await
    }

    /// The token is stored together with the other changes, or none of them is.
    pub(crate) async fn issue_with(
        &self,
        client: Client,
        secret: String,
        mut with: Vec<Change>,
    ) -> Result<(String, Token)> {
        let token = Token { client: client.completed()?, created: now() };
        let name = &token.client.name;
        if let Some(device) = &token.client.device {
            self.live.lock().devices.check_not_erased(device).map_err(Refusal::conflict)?;
        }
        {
            let mut known = self.tokens.known.write();
            if known.digests.contains_key(name) {
                return Err(Refusal::conflict(format_args!(
                    "there is a token named {name:?}; revoke it, or choose another name"
                )));
            }
            known.insert(digest(&secret), token.clone());
        }
        with.push(Change::json(format!("{TOKEN}{}", digest(&secret)), &token));
        let stored = self.tokens.store.write(&with).await;
        stored.inspect_err(|_| _ = self.tokens.known.write().remove(name))?;
        Ok((secret, token))
    }

    /// Also removes the client's subscriptions, and so ends its streams.
    pub async fn revoke(&self, name: &str) -> Result<()> {
        if name == ADMIN {
            return Err(Refusal::invalid(format_args!(
                "to replace this token, remove {ADMIN_TOKEN_FILE} and restart the hub"
            )));
        }
        let digest = self.tokens.known.read().digests.get(name).cloned();
        let digest = digest.ok_or_else(|| Refusal::not_found(format_args!("there is no token named {name:?}")))?;
        self.tokens.store.write(&[Change::Remove(format!("{TOKEN}{digest}"))]).await?;
        self.tokens.known.write().remove(name);
        self.write(vec![Order::Dismiss { client: name.into() }.into()]).await.map(drop)
    }

    pub(crate) fn has_token(&self, name: &str) -> bool {
        self.tokens.known.read().digests.contains_key(name)
    }

    pub fn token(&self, name: &str) -> Option<Token> {
        let known = self.tokens.known.read();
        known.by_digest.get(known.digests.get(name)?).map(Holder::token)
    }

    /// By name.
    pub fn tokens(&self) -> Vec<Token> {
        let mut all = Vec::from_iter(self.tokens.known.read().by_digest.values().map(Holder::token));
        all.sort_by(|a, b| a.client.name.cmp(&b.client.name));
        all
    }
}
