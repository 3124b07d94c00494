//! A sink's life at its broker: logging in, the will, staying connected, and what was already said.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use tokio::sync::watch;
use umfeld_model::format::Encoder;

use super::{
    home_assistant::Board,
    link::{self, Greeted, Link, Published},
    message::{Addressing, Keep, Message},
    reasons,
    settings::{self, Settings},
    short_hash,
    topic::Filling,
    wire::{self, Hello, Version},
};
use crate::{
    clock::{Clock, Uptime},
    sensors::Trouble,
    sinks::{Digest, Failure, FailureKind, Sender, tls},
};

/// Routers forget a connection that is idle for much longer, and tell neither end.
const TRUSTED_IDLE: Duration = Duration::from_secs(120);
/// How long such a connection has to show that it is still there.
const PING_PATIENCE: Duration = Duration::from_secs(5);
/// Twice the largest batch.
const MOST_REMEMBERED: usize = 100_000;

pub struct Client {
    clock: Clock,
    id: String,
    addressing: Arc<Addressing>,
    board: Option<Rc<Board>>,
    /// Taken out while it is used, so that a dropped future leaves no half-used one behind.
    session: Option<Session>,
    upkeep: watch::Sender<Uptime>,
    /// What the broker accepted of batches that it refused in part. The search for the refused
    /// record offers these again, and subscribers should not get them each time.
    accepted: HashSet<u64>,
    hasher: RandomState,
}

struct Session {
    link: Link,
    last_used: Uptime,
    was_refused: bool,
    announced: HashSet<u64>,
}

impl Client {
    pub fn new(settings: &Settings, sink: &str, sender: &Sender) -> Self {
        let (device, participant) = (sender.device, sender.participant);
        let filling = Filling { device, participant, ..Filling::default() };
        // Every broker must accept 23 letters and digits. The probe adds one.
        let own_id = || format!("umfeld{}", short_hash(&format!("{device}\n{sink}"), 8));
        let addressing = Addressing {
            topic: settings.topic.clone(),
            format: settings.format,
            keep: if settings.retain { Keep::Retained } else { Keep::No },
            device: device.into(),
            participant: participant.map(String::from),
            availability: settings.availability.as_ref().map(|topic| topic.fill(filling)),
        };
        Self {
            clock: sender.clock.clone(),
            id: settings.client_id.as_ref().map_or_else(own_id, |id| id.fill(filling)),
            board: settings
                .home_assistant
                .as_ref()
                .map(|own| Rc::new(Board::new(own, &addressing, settings.every, sender))),
            addressing: Arc::new(addressing),
            session: None,
            upkeep: watch::Sender::default(),
            accepted: HashSet::new(),
            hasher: RandomState::new(),
        }
    }

    pub fn encoder(&self) -> Box<dyn Encoder> {
        self.addressing.clone().encoder()
    }

    pub fn digest(&self) -> Option<Box<dyn Digest>> {
        self.board.clone().map(Board::digest)
    }

    pub fn upkeep(&self) -> watch::Receiver<Uptime> {
        self.upkeep.subscribe()
    }

    pub fn hang_up(&mut self) {
        self.session = None;
    }

    /// Logs in under an id of its own and with no will, so that it disturbs no running agent.
    pub async fn probe(&self, settings: &Settings) -> Result<(), Failure> {
        connect(settings, &format!("{}p", self.id), None, &self.clock).await.map(drop)
    }

    pub async fn send(&mut self, settings: &Settings, mut messages: Vec<Message<'_>>) -> Result<(), Failure> {
        let now = self.clock.now();
        let is_due = now >= *self.upkeep.borrow();
        if self.session.is_none() || is_due {
            // In case this attempt fails.
            self.plan_upkeep(settings, settings.keep_alive_s);
        }
        let mut session = match self.resume(is_due && messages.is_empty()).await {
            Some(session) => session,
            None => self.open(settings).await?,
        };
        let hashes: Vec<_> = messages.iter().map(|message| self.hasher.hash_one(message)).collect();
        let mut is_new = hashes.iter().map(|hash| !self.accepted.contains(hash) && !session.announced.contains(hash));
        messages.retain(|_| is_new.next() == Some(true));

        let Published { accepted, refusal } = session.link.publish(&messages).await?;
        if !messages.is_empty() {
            session.last_used = self.clock.now();
        }
        if session.announced.len().max(self.accepted.len()) > MOST_REMEMBERED {
            (session.announced, self.accepted) = Default::default();
        }
        for message in accepted.into_iter().map(|place| &messages[place]) {
            if message.keep == Keep::Announcement {
                session.announced.insert(self.hasher.hash_one(message));
            } else if refusal.is_some() && self.board.is_none() {
                self.accepted.insert(self.hasher.hash_one(message));
            }
        }
        if refusal.is_none() {
            hashes.iter().for_each(|hash| _ = self.accepted.remove(hash));
        }
        if session.last_used >= now {
            let granted = session.link.terms.keep_alive_s.filter(|&seconds| seconds > 0);
            self.plan_upkeep(settings, granted.unwrap_or(settings.keep_alive_s));
        }
        self.session = Some(Session { was_refused: refusal.is_some(), ..session });
        refusal.map_or(Ok(()), Err)
    }

    /// The connection from before, if it still stands.
    async fn resume(&mut self, must_ping: bool) -> Option<Session> {
        let mut session = self.session.take()?;
        if session.link.is_over() {
            return None;
        }
        if must_ping || session.was_refused || self.clock.now() > session.last_used + TRUSTED_IDLE {
            self.clock.timeout(PING_PATIENCE, session.link.ping()).await?.ok()?;
            session.last_used = self.clock.now();
        }
        Some(session)
    }

    async fn open(&self, settings: &Settings) -> Result<Session, Failure> {
        let availability = self.addressing.availability.as_deref();
        let mut link = connect(settings, &self.id, availability, &self.clock).await?;
        let birth = availability.map(|topic| Message { topic, payload: wire::ONLINE, keep: Keep::Retained });
        if let Some(refusal) = link.publish(birth.as_slice()).await?.refusal {
            let remedy = "allow that topic at the broker, or change the sink's `availability`; records are kept";
            return Err(Failure::new(FailureKind::SetUp, refusal.trouble.reason, remedy));
        }
        Ok(Session { link, last_used: self.clock.now(), was_refused: false, announced: HashSet::new() })
    }

    /// A ping falls on a tick of the sink where it can, and so needs no wake-up of its own.
    fn plan_upkeep(&self, Settings { every, .. }: &Settings, keep_alive_s: u16) {
        let keep_alive = Duration::from_secs(keep_alive_s.into());
        let latest = self.clock.now() + keep_alive;
        let due = if keep_alive >= *every * 2 { self.clock.tick_after(latest - *every, *every) } else { latest };
        self.upkeep.send_replace(due);
    }
}

/// Only a broker's plain word that it lacks MQTT 5 leads to 3.1.1, in which a refusal looks like success.
async fn connect(
    settings: &Settings,
    client_id: &str,
    will_topic: Option<&str>,
    clock: &Clock,
) -> Result<Link, Failure> {
    let password = password(settings).map_err(Failure::set_up)?;
    let (username, keep_alive_s) = (settings.username.as_deref(), settings.keep_alive_s);
    let hello = Hello { client_id, keep_alive_s, username, password: password.as_deref(), will_topic };
    let mut version = settings.version.unwrap_or(Version::V5);
    loop {
        let tls = settings.tls.as_ref().map(tls::Tls::client_config).transpose().map_err(Failure::set_up)?;
        let stream = link::dial(&settings.host, settings.port, tls, clock).await?;
        match Link::greet(stream, version, &hello).await? {
            Greeted::Welcome(link) => return Ok(link),
            Greeted::Dismissed(wire::WRONG_VERSION) if version == Version::V5 && settings.version.is_none() => {
                version = Version::V311;
            }
            Greeted::Dismissed(code) => {
                let failure = reasons::dismissal(code);
                // No record has been sent, so none can be at fault.
                let blames_record = matches!(failure.kind, FailureKind::Refused | FailureKind::TooLarge);
                return Err(if blames_record { Failure::set_up(failure.trouble) } else { failure });
            }
        }
    }
}

pub fn password(settings: &Settings) -> Result<Option<String>, Trouble> {
    let Some(secret) = &settings.password else { return Ok(None) };
    let password = secret.reveal()?;
    if password.len() > settings::MOST.into() {
        Err(secret.trouble("is too long for MQTT"))
    } else {
        Ok(Some(password))
    }
}
