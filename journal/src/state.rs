//! The lanes' cursors and counts, in a file of two slots.
//!
//! One slot is durable, and is left alone. The other takes each change without a sync, and the two
//! swap when it is committed. The file never grows, so it can be written on a full disk.

use std::{io, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Disk, FORMAT, File, Lane, LaneId,
    frame::{self, Frames, Kind},
};

const SLOT: u64 = 32 << 10;

pub(crate) struct State {
    file: Arc<dyn File>,
    /// The first is [`LaneId::ALL`].
    pub lanes: Vec<Lane>,
    generation: u64,
    durable_slot: u64,
    unsaved: bool,
    uncommitted: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored<L> {
    generation: u64,
    lanes: L,
}

impl State {
    /// Also says whether a sound slot was found.
    pub fn open(disk: &dyn Disk) -> io::Result<(Self, bool)> {
        let file = disk.create(&format!("cursors.{FORMAT}"))?;
        let size = file.size()?;
        if size < 2 * SLOT {
            file.write_at(&vec![0; (2 * SLOT - size) as usize], size)?;
        }
        let mut found = Vec::new();
        for slot in [0, 1] {
            if let Some(frame) = Frames::new(&*file, 0, slot * SLOT..(slot + 1) * SLOT).next()? {
                let stored = serde_json::from_slice::<Stored<Vec<Lane>>>(frame.payload).ok();
                found.extend(stored.filter(|_| frame.is(Kind::State)).map(|stored| (slot, stored)));
            }
        }
        file.sync()?;
        let intact = !found.is_empty();
        let fresh = || (0, Stored { generation: 0, lanes: vec![Lane::nameless(LaneId::ALL, 0)] });
        let (durable_slot, stored) =
            found.into_iter().max_by_key(|(_, stored)| stored.generation).unwrap_or_else(fresh);
        let Stored { generation, lanes } = stored;
        Ok((
            Self { file, lanes, generation, durable_slot, unsaved: !intact, uncommitted: !intact },
            intact,
        ))
    }

    pub fn find(&self, id: LaneId) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.id == id)
    }

    pub fn find_mut(&mut self, id: LaneId) -> Option<&mut Lane> {
        self.lanes_mut().iter_mut().find(|lane| lane.id == id)
    }

    pub fn lane(&self, id: LaneId) -> &Lane {
        self.find(id).expect("a lane's id holds until it is left out of `assign`")
    }

    pub fn lane_mut(&mut self, id: LaneId) -> &mut Lane {
        self.find_mut(id).expect("a lane's id holds until it is left out of `assign`")
    }

    pub fn lanes_mut(&mut self) -> &mut Vec<Lane> {
        (self.unsaved, self.uncommitted) = (true, true);
        &mut self.lanes
    }

    /// Lets changes survive the process. A failure is made up for by the next save or commit.
    pub fn save(&mut self) {
        if self.unsaved {
            self.unsaved = self.write_spare_slot().is_err();
        }
    }

    /// Lets changes survive the machine.
    pub fn commit(&mut self) -> io::Result<()> {
        if self.uncommitted {
            self.write_spare_slot()?;
            self.file.sync()?;
            self.durable_slot ^= 1;
            (self.unsaved, self.uncommitted) = (true, false);
            // A second copy, in case the disk damages the first.
            self.save();
        }
        Ok(())
    }

    /// Makes a change durable, or else undoes it.
    pub fn commit_change<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let before = self.lanes.clone();
        let result = change(self);
        self.commit().inspect_err(|_| {
            *self.lanes_mut() = before;
            self.save();
        })?;
        Ok(result)
    }

    fn write_spare_slot(&mut self) -> io::Result<()> {
        self.generation += 1;
        let payload =
            serde_json::to_vec(&Stored { generation: self.generation, lanes: &self.lanes })?;
        if (frame::HEAD + payload.len()) as u64 > SLOT {
            return Err(io::Error::other("there are too many cursors to store"));
        }
        let (offset, mut bytes) = ((self.durable_slot ^ 1) * SLOT, Vec::new());
        frame::write(&mut bytes, 0, offset, Kind::State, &payload);
        self.file.write_at(&bytes, offset)
    }
}
