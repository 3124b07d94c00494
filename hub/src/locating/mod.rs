//! Where devices are, by their scans: the surveys, each device's `place`, and who is near whom.

mod near;
mod place;
mod surveys;

pub use near::{Near, NearQuery};
pub use place::PLACE;
pub(crate) use place::{SCANS, follow_scans, is_in_survey, note_place};
pub use surveys::Stored;
pub(crate) use surveys::{Surveys, load, read_samples};
