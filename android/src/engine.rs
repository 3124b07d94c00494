//! The core's thread: the agent's event loop, fed with what Java tells.

use std::{
    cell::{OnceCell, RefCell},
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    rc::Rc,
    sync::mpsc,
    thread,
    time::Duration,
};

use serde_json::{Value as Json, json};
use tokio::{
    runtime::LocalRuntime,
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
};

use crate::{
    app,
    facts::Facts,
    host::Host,
    phone::{Answer, Phone, Sample},
    power::Power,
};

/// Android shows "not responding" after 5 s on the main thread.
const TELL_PATIENCE: Duration = Duration::from_millis(500);
const STOP_PATIENCE: Duration = Duration::from_secs(4);

pub enum Message {
    Event(serde_json::Map<String, Json>),
    Samples { call: i64, samples: Vec<Sample> },
    Stop,
}

/// Its sender waits until it is dropped.
type Receipt = mpsc::Sender<()>;

pub struct Engine {
    inbox: UnboundedSender<(Message, Receipt)>,
}

thread_local! {
    // Tokio's hook must be `Send`, and so can hold neither.
    static POWER: OnceCell<Rc<Power>> = const { OnceCell::new() };
    static RECEIPTS: RefCell<Vec<Receipt>> = const { RefCell::new(Vec::new()) };
}

impl Engine {
    pub fn start(host: impl Host + Send + 'static, folder: PathBuf, facts: Facts) -> io::Result<Self> {
        let (inbox, messages) = unbounded_channel();
        thread::Builder::new().name("umfeld-core".into()).spawn(move || {
            let host: Rc<dyn Host> = Rc::new(host);
            let crash = match catch_unwind(AssertUnwindSafe(|| run(host.clone(), folder, facts, messages))) {
                Ok(Ok(())) => return,
                Ok(Err(error)) => format!("{error:#}"),
                Err(panic) => match panic.downcast::<String>() {
                    Ok(message) => *message,
                    Err(panic) => panic.downcast_ref::<&str>().copied().unwrap_or("a panic").into(),
                },
            };
            // Java then ends the process. Android starts it again, and the gap is recorded.
            host.order(&json!({"do": "crash", "why": crash}));
        })?;
        Ok(Self { inbox })
    }

    /// Returns when the message is dealt with, and the wake locks and the alarm are as they must be.
    /// So the wake lock that Android holds while it delivers an event covers the hand-over.
    /// `None` if the core has ended.
    pub fn tell(&self, message: Message) -> Option<()> {
        self.send(message, TELL_PATIENCE)
    }

    /// Returns when the state folder is free again.
    pub fn stop(&self) {
        self.send(Message::Stop, STOP_PATIENCE);
    }

    fn send(&self, message: Message, patience: Duration) -> Option<()> {
        let (receipt, dropped) = mpsc::channel();
        self.inbox.send((message, receipt)).ok()?;
        _ = dropped.recv_timeout(patience);
        Some(())
    }
}

/// An event loop that settles `power` whenever it runs out of work. One for each thread.
pub fn event_loop(power: Rc<Power>) -> io::Result<LocalRuntime> {
    POWER.with(|cell| _ = cell.set(power));
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // A worker that times out would wake the processor for nothing.
    builder.enable_all().thread_keep_alive(Duration::from_secs(24 * 3600)).on_thread_park(|| {
        if POWER.with(|power| power.get().is_some_and(|power| power.settle())) {
            RECEIPTS.with_borrow_mut(Vec::clear);
        }
    });
    builder.build_local(Default::default())
}

fn run(
    host: Rc<dyn Host>,
    folder: PathBuf,
    facts: Facts,
    mut messages: UnboundedReceiver<(Message, Receipt)>,
) -> anyhow::Result<()> {
    let power = Rc::new(Power::new(host));
    let runtime = event_loop(power.clone())?;
    let mut stoppers = Vec::new();
    let outcome = runtime.block_on(async {
        let phone = Phone::start(power.clone(), folder.clone(), facts);
        let (events, for_app) = unbounded_channel();
        let mut events = Some(events);
        let pump = async {
            while let Some((message, receipt)) = messages.recv().await {
                power.wake();
                match message {
                    Message::Stop => {
                        events = None;
                        stoppers.push(receipt);
                        continue;
                    }
                    Message::Samples { call, samples } => phone.answer(call, Answer::Samples(samples)),
                    Message::Event(event) => {
                        if let (Some(event), Some(events)) = (phone.take(event.into()), &events) {
                            _ = events.send(event);
                        }
                    }
                }
                RECEIPTS.with_borrow_mut(|receipts| receipts.push(receipt));
            }
        };
        tokio::select! {
            outcome = app::run(phone.clone(), folder, for_app) => outcome,
            () = pump => Ok(()),
        }
    });
    // A worker may be stuck in a name look-up.
    runtime.shutdown_background();
    power.switch_off();
    drop(stoppers);
    outcome
}
