//! How a hub is run. These are also the options of `umfeld-hub serve`.

use std::{ffi::OsStr, net::SocketAddr, path::PathBuf, time::Duration};

use clap::Parser;
use umfeld_model::duration;

pub const DATA_DIR: &str = "umfeld-hub-data";

#[derive(Clone, Debug, Parser)]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// Holds everything that the hub keeps
    #[arg(long, value_name = "DIR", default_value = DATA_DIR)]
    pub data_dir: PathBuf,
    /// Anywhere but on loopback, the hub serves TLS
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7878")]
    pub listen: SocketAddr,
    /// A PEM certificate with its chain [default: a self-made one]
    #[arg(long, value_name = "FILE", requires = "key")]
    pub cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub key: Option<PathBuf>,
    /// The PEM certificate of the private authority that issued it. Devices then trust its renewals too
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub ca: Option<PathBuf>,
    /// Where devices find the hub, such as https://hub.example.org:7878 [default: by --listen, or the host's name]
    #[arg(long, value_name = "URL", value_parser = crate::fleet::public_url)]
    pub public_url: Option<reqwest::Url>,
    /// The Android app, which each enrolment link's page then offers
    #[arg(long, value_name = "FILE", value_parser = readable)]
    pub apk: Option<PathBuf>,
    /// Serves TLS on loopback too
    #[arg(long)]
    pub tls: bool,
    /// Removes records that are older than this [default: keeps them]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub retention: Option<Duration>,
    /// Removes a subscription whose client has been away for so long
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30d")]
    pub lease: Duration,
    /// A node with content counts as not heard after this
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "3d")]
    pub unheard_after: Duration,
    /// How often new records go from the log into Parquet files. They are durable either way
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "1m")]
    pub checkpoint_every: Duration,
    /// Lays these tiles under maps. Their server then learns which places are looked at [default: none]
    #[arg(long, value_name = "https://HOST/{z}/{x}/{y}.png")]
    pub tiles: Option<crate::web::Tiles>,
    /// The credit that the tiles' licence asks for
    #[arg(long, value_name = "TEXT", requires = "tiles")]
    pub tiles_credit: Option<String>,
}

impl Settings {
    /// The defaults.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self { data_dir: data_dir.into(), ..Self::parse_from([OsStr::new("")]) }
    }
}

fn readable(path: &str) -> std::io::Result<PathBuf> {
    std::io::Read::read_exact(&mut std::fs::File::open(path)?, &mut [0]).map(|()| path.into())
}
