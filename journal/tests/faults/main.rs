//! The journal on a simulated disk that fails, fills up, loses power and goes bad.

mod audit;
mod bench;
mod crashes;
mod damage;
mod deletion;
mod disk;
mod doubt;
mod entries;
mod garbage;
mod medium;
mod model;
mod names;
mod schedule;
mod space;
mod steps;
