//! What runs while the screen is seen: listening, and a lookup of what was last heard.

use std::time::Duration;

use umfeld::sensors::Trouble;
use umfeld_client::nearby::{Nearby as Client, Sight};
use umfeld_model::Fields;

use super::Venue;
use crate::{app::Job, phone::Phone, sensors::Ears};

pub enum News {
    Heard(Vec<Fields>, Option<Trouble>),
    Looked(Result<Sight, String>),
}

/// Each job owns what it works with, and hands it back at its end.
pub struct Live {
    phone: Phone,
    venue: Venue,
    is_trial: bool,
    collection_scans_every: Option<Duration>,
    ears: Option<Ears>,
    hearing: Job<(Ears, News)>,
    client: Option<Client>,
    looking: Job<(Client, News)>,
    must_refresh: bool,
}

impl Live {
    pub fn start(phone: Phone, venue: &Venue, is_trial: bool) -> Self {
        Self {
            ears: Some(Ears::new(phone.clone())),
            client: Some(venue.client(is_trial)),
            phone,
            venue: venue.clone(),
            is_trial,
            collection_scans_every: None,
            hearing: Job::NONE,
            looking: Job::NONE,
            must_refresh: false,
        }
    }

    pub fn adjust(&mut self, is_trial: bool, collection_scans_every: Option<Duration>) {
        self.collection_scans_every = collection_scans_every;
        if std::mem::replace(&mut self.is_trial, is_trial) != is_trial {
            (self.client, self.looking) = (Some(self.venue.client(is_trial)), Job::NONE);
        }
    }

    /// Has the next look ask the hub afresh.
    pub fn refresh(&mut self) {
        self.must_refresh = true;
    }

    /// Unless the last one is still under way.
    pub fn look(&mut self, nodes: Vec<Fields>) {
        let Some(mut client) = self.client.take() else { return };
        if std::mem::take(&mut self.must_refresh) {
            client.refresh();
        }
        let (clock, venue) = (self.phone.clock.clone(), self.venue.clone());
        self.looking = Job::start(async move {
            let _awake = clock.stay_awake();
            // The position stays on the phone: a config's private zones would not cover it here.
            let sight = client.look(nodes, &Fields::new(), clock.wall()).await;
            client.changed_cache().into_iter().for_each(|cache| venue.save(cache));
            (client, News::Looked(sight.map_err(|refusal| refusal.to_string())))
        });
    }

    /// It may be dropped at any await, and loses nothing.
    pub async fn news(&mut self) -> News {
        if let Some(mut ears) = self.ears.take() {
            ears.collection_scans_every = self.collection_scans_every;
            self.hearing = Job::start(async move {
                let (nodes, trouble) = ears.hear().await;
                (ears, News::Heard(nodes, trouble))
            });
        }
        tokio::select! {
            (ears, news) = self.hearing.end() => {
                self.ears = Some(ears);
                news
            }
            (client, news) = self.looking.end() => {
                self.client = Some(client);
                news
            }
        }
    }
}
