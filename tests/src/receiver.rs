//! An HTTP endpoint on loopback that keeps what it accepts, and answers as a test tells it to.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use umfeld_model::format::{Format, packed};

use crate::{Json, eventually, json_lines};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    /// Unzipped.
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub struct Reply {
    /// Whether the endpoint stores the request's records, whatever it answers.
    stores: bool,
    /// `None` hangs up without a word.
    status: Option<u16>,
    headers: String,
    body: String,
}

type Behaviour = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

struct Shared {
    behaviour: Behaviour,
    requests: Vec<Request>,
    records: Vec<Json>,
    /// How many records [`Receiver::next`] has passed.
    passed: usize,
}

pub struct Receiver {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

impl Request {
    pub fn records(&self) -> Vec<Json> {
        match self.headers["content-type"].as_str() {
            "application/json" => serde_json::from_slice(&self.body).unwrap(),
            "application/vnd.umfeld.packed" => {
                let records = packed::decode(&self.body, packed::MAX_WEIGHT).unwrap();
                json_lines(str::from_utf8(&Format::default().encode(&records)).unwrap())
            }
            _ => json_lines(str::from_utf8(&self.body).unwrap()),
        }
    }
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { stores: (200..300).contains(&status), status: Some(status), headers: String::new(), body: String::new() }
    }

    /// The records are stored, and the answer gets lost.
    pub fn lost() -> Self {
        Self { status: None, ..Self::status(200) }
    }

    pub fn without_storing(self) -> Self {
        Self { stores: false, ..self }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    pub fn body(self, body: &str) -> Self {
        Self { body: body.into(), ..self }
    }
}

impl Receiver {
    pub fn start() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), None)
    }

    pub fn on(listener: TcpListener, tls: Option<rustls::ServerConfig>) -> Self {
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/ingest", listener.local_addr().unwrap());
        let behaviour: Behaviour = Arc::new(|_| Reply::status(200));
        let shared = Arc::new(Mutex::new(Shared { behaviour, requests: Vec::new(), records: Vec::new(), passed: 0 }));
        let (for_server, tls) = (shared.clone(), tls.map(Arc::new));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (shared, tls) = (for_server.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => {
                        serve(rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream), &shared)
                    }
                    None => serve(stream, &shared),
                });
            }
        });
        Self { url, shared }
    }

    /// The config of a sink named `cloud` that sends here.
    pub fn sink(&self, every: &str) -> String {
        format!("[sinks.cloud]\nurl = \"{}\"\nevery = \"{every}\"\n", self.url)
    }

    pub fn answer(&self, behaviour: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.shared.lock().unwrap().behaviour = Arc::new(behaviour);
    }

    pub fn answer_always(&self, reply: Reply) {
        self.answer(move |_| reply.clone());
    }

    /// Every request, accepted or not.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().unwrap().requests.clone()
    }

    /// What it has stored, repeats included.
    pub fn records(&self) -> Vec<Json> {
        self.shared.lock().unwrap().records.clone()
    }

    /// Waits for a matching record, whenever it came.
    #[track_caller]
    pub fn any(&self, what: &str, matches: impl Fn(&Json) -> bool) -> Json {
        eventually(what, || self.shared.lock().unwrap().records.iter().find(|record| matches(record)).cloned())
    }

    /// Waits for a matching record that came after the one that `next` last found.
    #[track_caller]
    pub fn next(&self, what: &str, matches: impl Fn(&Json) -> bool) -> Json {
        eventually(what, || {
            let mut shared = self.shared.lock().unwrap();
            shared.passed += shared.records[shared.passed..].iter().position(&matches)? + 1;
            Some(shared.records[shared.passed - 1].clone())
        })
    }

    /// [`next`](Self::next), for a `status` record. Gives its values.
    #[track_caller]
    pub fn next_status(&self, subject: &str, state: &str) -> Json {
        let matches = |record: &Json| {
            record["sensor"] == "status" && record["values"]["subject"] == subject && record["values"]["state"] == state
        };
        self.next(&format!("{subject} to be {state}"), matches)["values"].take()
    }
}

fn serve(stream: impl Read + Write, shared: &Mutex<Shared>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let request = read_request(&mut stream)?;
        let behaviour = {
            let mut shared = shared.lock().unwrap();
            shared.requests.push(request.clone());
            shared.behaviour.clone()
        };
        let Reply { stores, status, headers, body } = behaviour(&request);
        if stores && !request.body.is_empty() {
            let records = request.records();
            shared.lock().unwrap().records.extend(records);
        }
        let Some(status) = status else { return Ok(()) };
        let reply = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n{headers}\r\n{body}", body.len());
        stream.get_mut().write_all(reply.as_bytes())?;
    }
}

fn read_request(stream: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let header = |header: &httparse::Header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into());
    let headers: HashMap<String, String> = parsed.headers.iter().map(header).collect();

    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body)?;
    if headers.get("content-encoding").is_some_and(|encoding| encoding == "gzip") {
        let zipped = std::mem::take(&mut body);
        flate2::read::GzDecoder::new(&zipped[..]).read_to_end(&mut body)?;
    }
    Ok(Request { path: parsed.path.unwrap().into(), headers, body })
}
