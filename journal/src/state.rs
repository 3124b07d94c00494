//! The lanes' cursors and counts, in a file of two slots.
//!
//! One slot is durable, and is left alone. The other takes each change without a sync, and the two
//! swap when it is committed. The file never grows, so it can be written on a full disk.

use std::{io, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Disk, FORMAT, File, Lane, LaneId,
    disk::NameWatch,
    frame::{self, Frames, Kind},
    source::{BLOCK, Source},
};

const SLOT: u64 = 32 << 10;
/// What a slot's frame may fill. The block after it is for [`probe`].
const ROOM: u64 = SLOT - BLOCK as u64;

pub(crate) struct State {
    file: Arc<dyn File>,
    watch: NameWatch,
    /// The first is [`LaneId::ALL`].
    pub lanes: Vec<Lane>,
    synced: Synced,
    generation: u64,
    durable_slot: u64,
    unsaved: bool,
    uncommitted: bool,
    /// A crash might bring up other lanes than these, and not just an earlier stage of them.
    in_doubt: bool,
    /// The payload that opening found in the durable slot, until it is known to be durable.
    inherited: Option<Vec<u8>>,
}

/// The log is durable at least up to here.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Synced {
    pub segment: u64,
    pub len: u64,
}

#[derive(Serialize, Deserialize)]
struct Stored<L> {
    generation: u64,
    synced: Synced,
    lanes: L,
}

fn name() -> String {
    format!("cursors.{FORMAT}")
}

/// Whether the disk works. A read would not show that, since the page cache may answer it.
pub(crate) fn probe(cursors: &dyn File) -> io::Result<()> {
    cursors.write_at(&[0; BLOCK], ROOM)?;
    cursors.sync()
}

impl State {
    /// Also says whether a sound slot was found.
    pub fn open(disk: &dyn Disk) -> io::Result<(Self, bool)> {
        let file = disk.create(&name())?;
        let (source, mut found) = (Source::new(file.clone(), 0, &*file), Vec::new());
        for slot in [0, 1] {
            if let Some(frame) = Frames::new(&source, slot * SLOT..slot * SLOT + ROOM).next()?
                && frame.is(Kind::State)
                && let Ok(stored) = serde_json::from_slice::<Stored<Vec<Lane>>>(frame.payload)
            {
                found.push((slot, stored, frame.payload.to_vec()));
            }
        }
        let intact = !found.is_empty();
        let fresh = || {
            let lanes = vec![Lane::nameless(LaneId::ALL, 0)];
            (0, Stored { generation: 0, synced: Synced::default(), lanes }, Vec::new())
        };
        let (durable_slot, Stored { generation, synced, lanes }, payload) =
            found.into_iter().max_by_key(|(_, stored, _)| stored.generation).unwrap_or_else(fresh);
        let state = Self {
            file,
            watch: NameWatch::default(),
            lanes,
            synced,
            generation,
            durable_slot,
            unsaved: false,
            uncommitted: true,
            in_doubt: true,
            inherited: Some(payload),
        };
        Ok((state, intact))
    }

    /// Commits to a new file, if this one was deleted.
    pub fn replace_if_deleted(&mut self, disk: &dyn Disk) -> io::Result<()> {
        let Some(file) = self.watch.replacement(disk, &name())? else { return Ok(()) };
        (self.file, self.inherited) = (file, Some(Vec::new()));
        (self.unsaved, self.uncommitted, self.in_doubt) = (true, true, true);
        self.commit()
    }

    pub fn source(&self, file: Arc<dyn File>, number: u64) -> Source<'_> {
        Source::new(file, number, &*self.file)
    }

    pub fn synced(&self) -> Synced {
        self.synced
    }

    /// It only saves work at the next opening, and so is not worth a save of its own.
    pub fn set_synced(&mut self, synced: Synced) {
        self.uncommitted |= std::mem::replace(&mut self.synced, synced) != synced;
    }

    pub fn find(&self, id: LaneId) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.id == id)
    }

    /// The lane with the id of `new`, which is `new` if there was none.
    pub fn find_or_add(&mut self, new: Lane) -> &mut Lane {
        let id = new.id;
        if self.find(id).is_none() {
            self.lanes.push(new);
        }
        self.lane_mut(id)
    }

    pub fn lane(&self, id: LaneId) -> &Lane {
        self.find(id).expect("a lane's id holds until it is left out of `assign`")
    }

    pub fn lane_mut(&mut self, id: LaneId) -> &mut Lane {
        let lane = self.lanes_mut().iter_mut().find(|lane| lane.id == id);
        lane.expect("a lane's id holds until it is left out of `assign`")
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
            (self.unsaved, self.uncommitted, self.in_doubt) = (true, false, false);
            // A second copy, in case the disk damages the first.
            self.save();
        }
        Ok(())
    }

    /// Must come before any write that rests on the lanes as they are.
    pub fn end_doubt(&mut self) -> io::Result<()> {
        if self.in_doubt { self.commit() } else { Ok(()) }
    }

    /// Makes a change durable, or else undoes it. Until the next commit, a crash may then redo it.
    pub fn commit_change<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let before = self.lanes.clone();
        let result = change(self);
        self.commit().inspect_err(|_| {
            *self.lanes_mut() = before;
            self.in_doubt = true;
            self.save();
        })?;
        Ok(result)
    }

    fn write_spare_slot(&mut self) -> io::Result<()> {
        if let Some(payload) = &self.inherited {
            let size = self.file.size()?;
            // Block by block, or the kernel caches it as one piece, which each save would dirty.
            for at in (size..2 * SLOT).step_by(BLOCK) {
                self.file.write_at(&[0; BLOCK][..BLOCK.min((2 * SLOT - at) as usize)], at)?;
            }
            self.write_slot(self.durable_slot, payload)?;
            self.file.sync()?;
            self.inherited = None;
        }
        self.generation += 1;
        let stored = Stored { generation: self.generation, synced: self.synced, lanes: &self.lanes };
        self.write_slot(self.durable_slot ^ 1, &serde_json::to_vec(&stored)?)
    }

    fn write_slot(&self, slot: u64, payload: &[u8]) -> io::Result<()> {
        if (frame::HEAD + payload.len()) as u64 > ROOM {
            return Err(io::Error::other("there are too many cursors to store"));
        }
        let mut bytes = Vec::with_capacity(BLOCK);
        frame::write(&mut bytes, 0, slot * SLOT, Kind::State, payload);
        // To write part of a block the kernel must read it, which fails if it is bad.
        bytes.extend_from_slice(&[0; BLOCK][..bytes.len().next_multiple_of(BLOCK) - bytes.len()]);
        self.file.write_at(&bytes, slot * SLOT)
    }
}
