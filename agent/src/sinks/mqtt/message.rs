//! Records as messages. A batch's body is a row of them, which never leaves this process.

use std::sync::Arc;

use umfeld_model::{
    Record,
    format::{Encoder, Format, Layout},
};

use super::topic::{Filling, Template};

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Message<'a> {
    pub topic: &'a str,
    pub payload: &'a [u8],
    pub keep: Keep,
}

/// What the broker does with a message once it has passed it on.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Keep {
    No,
    Retained,
    /// Retained, and so not sent twice on one connection.
    Announcement,
    /// Retained for these seconds, if the broker can forget it then.
    For(u32),
}

impl<'a> Message<'a> {
    pub fn write(self, body: &mut Vec<u8>) {
        let (kind, seconds) = match self.keep {
            Keep::No => (0, 0),
            Keep::Retained => (1, 0),
            Keep::Announcement => (2, 0),
            Keep::For(seconds) => (3, seconds),
        };
        body.extend([kind, seconds, self.topic.len() as u32, self.payload.len() as u32].map(u32::to_le_bytes).concat());
        body.extend(self.topic.as_bytes());
        body.extend(self.payload);
    }

    pub fn all_in(mut body: &'a [u8]) -> Vec<Self> {
        let mut messages = Vec::new();
        while let Some((head, rest)) = body.split_first_chunk::<16>() {
            let [kind, seconds, topic, payload] = std::array::from_fn(|at| u32::from_le_bytes(head.as_chunks().0[at]));
            let (topic, rest) = rest.split_at(topic as usize);
            let (payload, rest) = rest.split_at(payload as usize);
            let keep = [Keep::No, Keep::Retained, Keep::Announcement, Keep::For(seconds)][kind as usize];
            messages.push(Self { topic: str::from_utf8(topic).expect("it was written from text"), payload, keep });
            body = rest;
        }
        messages
    }
}

/// Where a sink's records go, and in what format.
pub struct Addressing {
    pub topic: Template,
    pub format: Format,
    pub keep: Keep,
    pub device: String,
    pub participant: Option<String>,
    /// No name may lead a record there.
    pub availability: Option<String>,
}

impl Addressing {
    pub fn encoder(self: Arc<Self>) -> Box<dyn Encoder> {
        match self.format.layout {
            Layout::Batches => Box::new(Whole { inner: (self.format.encoder)(), payload: Vec::new(), to: self }),
            _ => Box::new(Singly(self)),
        }
    }

    fn write(&self, record: Option<&Record>, payload: &[u8], body: &mut Vec<u8>) {
        let mut topic = self.topic.fill(Filling {
            device: record.map_or(&self.device, |record| &record.device),
            participant: self.participant.as_deref(),
            record,
            node: record.and_then(|record| record.nodes.as_ref()?.first()),
        });
        if self.availability.as_ref() == Some(&topic) {
            topic.push('_');
        }
        // An empty message would delete the retained one.
        if !payload.is_empty() {
            Message { topic: &topic, payload, keep: self.keep }.write(body);
        }
    }
}

/// A message for each record, or for each node if the topic depends on that.
struct Singly(Arc<Addressing>);

impl Encoder for Singly {
    fn push(&mut self, record: &Record, body: &mut Vec<u8>) {
        let to = &self.0;
        let mut write = |record: &Record| to.write(Some(record), to.format.encode([record]).trim_ascii_end(), body);
        match record.nodes.as_deref() {
            Some(nodes @ [_, _, ..]) if to.topic.reads_node() => {
                let mut part = record.clone();
                for node in nodes {
                    part.nodes = Some(vec![node.clone()]);
                    write(&part);
                }
            }
            _ => write(record),
        }
    }

    fn finish(&mut self, _: &mut Vec<u8>) {}
}

/// One message for the batch.
struct Whole {
    to: Arc<Addressing>,
    inner: Box<dyn Encoder>,
    payload: Vec<u8>,
}

impl Encoder for Whole {
    fn push(&mut self, record: &Record, _: &mut Vec<u8>) {
        self.inner.push(record, &mut self.payload);
    }

    fn finish(&mut self, body: &mut Vec<u8>) {
        self.inner.finish(&mut self.payload);
        self.to.write(None, &self.payload, body);
    }
}
