//! The journal on a simulated disk that fails, fills up, loses power and goes bad.

mod audit;
mod bench;
mod crashes;
mod damage;
mod disk;
mod doubt;
mod entries;
mod garbage;
mod medium;
mod model;
mod schedule;
mod space;
mod steps;
