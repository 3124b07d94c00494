//! Requests to nl80211, and its events.

use std::{io, pin::pin, task::Poll};

use futures_util::{
    FutureExt, StreamExt,
    future::{Either, select},
    stream::{self, BoxStream},
};
use netlink_packet_core::{
    DecodeError, Emitable, NLM_F_ACK, NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload, NlasIterator,
    Parseable, ParseableParametrized,
};
use wl_nl80211::{
    Nl80211Attr as Attr, Nl80211Command as Command, Nl80211Message, Nl80211MulticastGroup,
    packet_generic::{GenlFamily, GenlHeader, GenlMessage},
};

/// The first of `attributes` that fits the pattern, as the expression.
macro_rules! find {
    ($attributes:expr, $pattern:pat => $value:expr) => {
        $attributes.iter().find_map(|attribute| match attribute {
            $pattern => Some($value),
            _ => None,
        })
    };
}
pub(super) use find;

/// Blocks. Gives the attributes of each reply.
pub fn request(cmd: Command, attributes: Vec<Attr>) -> io::Result<Vec<Vec<Attr>>> {
    exchange(Nl80211Message { cmd, attributes }, NLM_F_ACK)
}

/// Blocks. Gives the attributes of each entry in one of an interface's lists.
pub fn dump(cmd: Command, index: u32) -> io::Result<Vec<Vec<Attr>>> {
    exchange(Nl80211Message { cmd, attributes: vec![Attr::IfIndex(index)] }, NLM_F_DUMP)
}

/// The kernel calls the driver inside `send`, so even a non-blocking socket blocks. Hence this
/// is for a worker's thread, with a socket and an event loop that end with the call.
fn exchange(message: Nl80211Message, flags: u16) -> io::Result<Vec<Vec<Attr>>> {
    let mut message = NetlinkMessage::from(GenlMessage::from_payload(Lenient(message)));
    message.header.flags = NLM_F_REQUEST | flags;
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let (mut connection, mut nl80211, _) = wl_nl80211::new_connection()?;
        // A dump that fails says so in its last message, and would else pass for an empty list.
        connection.set_forward_done(true);
        let replies = pin!(async {
            let mut replies = nl80211.handle.request(message).await.map_err(io::Error::other)?;
            let mut entries = Vec::new();
            while let Some(reply) = replies.next().await {
                match reply.map_err(io::Error::other)?.payload {
                    NetlinkPayload::InnerMessage(entry) => entries.push(entry.payload.0.attributes),
                    NetlinkPayload::Error(error) => return Err(error.to_io()),
                    NetlinkPayload::Done(done) if done.code < 0 => {
                        return Err(io::Error::from_raw_os_error(-done.code));
                    }
                    _ => {}
                }
            }
            Ok(entries)
        });
        match select(connection, replies).await {
            Either::Left(_) => Err(io::ErrorKind::BrokenPipe.into()),
            Either::Right((entries, _)) => entries,
        }
    })
}

/// What the kernel says about anyone's scans on an interface. No task stands behind the stream.
pub fn scan_events(index: u32) -> io::Result<BoxStream<'static, Nl80211Message>> {
    let (mut connection, _, mut messages) = wl_nl80211::new_multicast_connection(&[Nl80211MulticastGroup::Scan])?;
    let messages = stream::poll_fn(move |cx| match connection.poll_unpin(cx) {
        Poll::Ready(()) => Poll::Ready(None),
        Poll::Pending => messages.poll_next_unpin(cx),
    });
    let events = messages.filter_map(move |(message, _)| async move {
        let NetlinkPayload::InnerMessage(raw) = message.payload else { return None };
        let Lenient(event) = raw.parse_into_genlmsg().ok()?.payload;
        event.attributes.contains(&Attr::IfIndex(index)).then_some(event)
    });
    Ok(events.boxed())
}

/// A message that does without the attributes it cannot read, where the library would give up.
#[derive(Debug)]
struct Lenient(Nl80211Message);

impl ParseableParametrized<[u8], GenlHeader> for Lenient {
    fn parse_with_param(bytes: &[u8], header: GenlHeader) -> Result<Self, DecodeError> {
        let attributes = NlasIterator::new(bytes).flatten().flat_map(|raw| Attr::parse(&raw));
        Ok(Self(Nl80211Message { cmd: header.cmd.into(), attributes: attributes.collect() }))
    }
}

impl Emitable for Lenient {
    fn buffer_len(&self) -> usize {
        self.0.buffer_len()
    }

    fn emit(&self, buffer: &mut [u8]) {
        self.0.emit(buffer);
    }
}

impl GenlFamily for Lenient {
    fn family_name() -> &'static str {
        Nl80211Message::family_name()
    }

    fn command(&self) -> u8 {
        self.0.command()
    }

    fn version(&self) -> u8 {
        self.0.version()
    }
}

#[cfg(test)]
mod tests {
    use netlink_packet_core::{DefaultNla, Nla};

    use super::*;

    #[test]
    fn an_unreadable_attribute_costs_no_other() {
        let broken = Attr::Other(DefaultNla::new(Attr::Bss(Vec::new()).kind(), vec![0xff; 3]));
        let attributes = [broken, Attr::IfIndex(7)];
        let mut bytes = vec![0; attributes.as_slice().buffer_len()];
        attributes.as_slice().emit(&mut bytes);
        let header = GenlHeader { cmd: Command::ScanAborted.into(), version: 1 };
        let Lenient(message) = Lenient::parse_with_param(&bytes, header).unwrap();
        assert_eq!(message.attributes, [Attr::IfIndex(7)]);
    }
}
