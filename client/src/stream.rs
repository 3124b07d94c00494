//! One connection's server-sent events.

use std::{collections::VecDeque, num::NonZeroUsize, time::Duration};

use reqwest::{Response, header::CONTENT_TYPE};
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use umfeld_model::api::{Missed, Notification};

use crate::Error;

/// As much as the hub keeps for a subscription.
const EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(32 << 20).unwrap();

pub struct Stream {
    response: Response,
    longest_silence: Duration,
    decoder: SseDecoder,
    decoded: VecDeque<Delivery>,
}

pub struct Delivery {
    pub id: u64,
    pub bytes: usize,
    pub content: Result<Notification, Missed>,
}

impl Stream {
    pub fn new(response: Response, longest_silence: Duration) -> Result<Self, Error> {
        if !response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return Err(Error::NotAHub(response.status().as_u16()));
        }
        Ok(Self { response, longest_silence, decoder: SseDecoder::with_limit(EVENT_BYTES), decoded: VecDeque::new() })
    }

    pub async fn next(&mut self) -> Result<Delivery, Error> {
        loop {
            if let Some(delivery) = self.decoded.pop_front() {
                return Ok(delivery);
            }
            let chunk = tokio::time::timeout(self.longest_silence, self.response.chunk()).await;
            let chunk = chunk.map_err(|_| Error::Unreachable("the stream has gone silent".into()))??;
            let mut chunk = chunk.ok_or_else(|| Error::Unreachable("it has ended the stream".into()))?;
            while let Some(event) = self.decoder.next(&mut chunk) {
                if let SseEvent::Message(message) = event.map_err(|_| Error::NotAHub(200))? {
                    self.decoded.extend(Delivery::of(&message));
                }
            }
        }
    }
}

impl Delivery {
    /// `None` for a kind of event that a later hub has added. One that cannot be read counts as
    /// missed: asking for it again would hold up all that follow.
    fn of(MessageEvent { event, data, last_event_id }: &MessageEvent) -> Option<Self> {
        let one = Missed { at_least: 1 };
        let content = match &**event {
            "message" => serde_json::from_str(data).map_err(|_| one),
            "missed" => Err(serde_json::from_str(data).unwrap_or(one)),
            _ => return None,
        };
        Some(Self { id: last_event_id.as_ref()?.parse().ok()?, bytes: data.len(), content })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM: &str = concat!(
        ":\n\nid: 1\n",
        r#"data: {"topic":"t","matched":true,"time":"2027-01-02T07:00:00Z","from":"a","properties":{},"data":null}"#,
        "\n\nevent: missed\nid: 5\ndata: {\"at_least\":4}\n\nevent: other\nid: 6\ndata: {}\n\nid: 7\ndata: {\n\n"
    );

    /// Each id, with how many were missed.
    fn read(mut bytes: &[u8]) -> Vec<(u64, u64)> {
        let mut decoder = SseDecoder::with_limit(EVENT_BYTES);
        let deliveries = std::iter::from_fn(|| decoder.next(&mut bytes)).filter_map(|event| match event {
            Ok(SseEvent::Message(message)) => Delivery::of(&message),
            _ => None,
        });
        deliveries.map(|delivery| (delivery.id, delivery.content.err().map_or(0, |missed| missed.at_least))).collect()
    }

    #[test]
    fn what_is_unknown_is_skipped_and_what_is_unreadable_is_missed() {
        assert_eq!(read(STREAM.as_bytes()), [(1, 0), (5, 4), (7, 1)]);
    }

    #[test]
    fn a_damaged_stream_gives_no_more_than_its_events() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut bytes = Vec::from(STREAM);
            (0..3).for_each(|_| bytes[rng.usize(..STREAM.len())] = rng.u8(..));
            assert!(read(&bytes).len() <= 4);
        }
    }
}
