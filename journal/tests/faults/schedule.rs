//! Runs seeded steps against a journal and its model, with faults and crashes between and in them.

use std::collections::HashMap;

use fastrand::Rng;
use umfeld_journal::{Journal, LaneId, Ledger, Loss, SyncJob, Taken, Ticket};

use crate::{
    audit::{self, Holdings, audit},
    disk::{Fault, Part, SimDisk},
    entries::Id,
    model::{Crash, Model},
};

const STEPS: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// Decides the steps.
    pub seed: u64,
    /// Decides what the disk makes of faults and power cuts.
    pub luck: u64,
    pub faults: Vec<Fault>,
    pub ignored: Option<Part>,
}

/// What outlives a process.
pub struct World {
    pub rng: Rng,
    pub disk: SimDisk,
    pub max_size: u64,
    /// In the order in which they appeared.
    pub lanes: Vec<LaneId>,
    pub models: HashMap<LaneId, Model>,
    /// The config: names and aliases.
    pub readers: Vec<(String, String)>,
    /// A failed `assign` may take effect at a crash.
    pub names_in_doubt: bool,
    pub next_id: Id,
}

pub struct Process<'a> {
    pub world: &'a mut World,
    pub journal: Journal,
    pub assigned: Vec<LaneId>,
    /// Each with the last id that it covers.
    pub jobs: Vec<(SyncJob, Id)>,
    pub in_flight: HashMap<LaneId, InFlight>,
}

/// What a reader has read, and not settled.
pub struct InFlight {
    pub taken: Taken,
    pub entries: Vec<(Ticket, Id)>,
    /// The model's count of replays at the time.
    pub replays: u64,
}

impl Drop for Schedule {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in {self:?}");
        }
    }
}

impl Schedule {
    /// Panics at a violation, and else says how many operations the disk has seen.
    pub fn run(self) -> u64 {
        let (mut rng, disk) = (Rng::with_seed(self.seed), SimDisk::new(self.luck));
        disk.machine().faults = self.faults.clone();
        disk.machine().ignored = self.ignored;
        let mut world = World {
            max_size: [2 << 10, 3 << 10, 4 << 10, 6 << 10, 32 << 10][rng.usize(..5)],
            readers: ["a", "b"].map(|name| (name.into(), format!("url of {name}"))).into(),
            rng,
            disk: disk.clone(),
            lanes: Vec::new(),
            models: HashMap::new(),
            names_in_doubt: false,
            next_id: 1,
        };
        let mut steps = STEPS;
        while steps > 0 {
            // Short lives put a second crash close behind the first.
            let life = [1, 2, 4, 8, 16, 32][world.rng.usize(..6)].min(steps);
            let lived = world.start().map_or(1, |mut process| process.live(life));
            steps -= lived;
            let cuts_power = steps == 0 || world.rng.bool();
            world.crash(cuts_power);
        }
        let operations = disk.machine().operations;
        disk.machine().faults.clear();
        world.start().expect("it opens once the faults are over").work_off();
        operations
    }
}

impl World {
    fn start(&mut self) -> Option<Process<'_>> {
        let mut journal = Journal::open(self.disk.clone(), self.max_size).ok()?;
        assert!(journal.take_losses().iter().all(|loss| matches!(loss, Loss::TornEnd { .. })));
        let (assigned, jobs, in_flight) = Default::default();
        Some(Process { world: self, journal, assigned, jobs, in_flight })
    }

    fn crash(&mut self, cuts_power: bool) {
        let mut machine = self.disk.machine();
        if cuts_power {
            machine.cut_power()
        } else {
            machine.kill()
        }
        let keeps_writes = !cuts_power && !machine.dropped_pages;
        let crash = Crash { keeps_writes, may_miscount: machine.refused_cursors };
        machine.dropped_pages &= !cuts_power;
        drop(machine);

        let found = audit(&self.disk, self.max_size);
        assert!(found.stored.iter().all(|id| (1..self.next_id).contains(id)), "invented");
        let mut unseen = self.lanes.clone();
        for (id, name, held) in found.lanes {
            unseen.retain(|&other| other != id);
            assert_eq!(held.ledger.quarantined, held.quarantine.len() as u64, "quarantine is lost");
            let in_doubt = self.names_in_doubt;
            let model = self.model(id);
            assert!(in_doubt || name.as_ref() == Some(&model.name), "{name:?} is misnamed");
            model.crashed(held, &crash);
        }
        for id in unseen {
            assert!(self.names_in_doubt, "a lane is lost");
            self.model(id).crashed(Holdings::default(), &crash);
        }
    }

    pub fn model(&mut self, id: LaneId) -> &mut Model {
        if !self.lanes.contains(&id) {
            self.lanes.push(id);
        }
        self.models.entry(id).or_default()
    }
}

impl Process<'_> {
    /// Takes up to so many steps, and says how many.
    fn live(&mut self, steps: usize) -> usize {
        self.assign();
        for step in 1..=steps {
            self.step();
            self.compare();
            if self.world.disk.machine().dead {
                return step;
            }
        }
        steps
    }

    fn compare(&mut self) {
        for lane in self.journal.lanes() {
            let ledger = audit::balanced(&self.journal, lane.id);
            assert_eq!(ledger, self.world.model(lane.id).ledger(), "the ledger and the model");
        }
    }

    /// Shows that the journal still works: it takes entries, keeps them, and delivers them all.
    fn work_off(&mut self) {
        assert!(self.assign() && self.append() && self.checkpoint());
        self.compare();
        for id in self.journal.lanes().map(|lane| lane.id).collect::<Vec<_>>() {
            let (held, model) = (audit::drain(&mut self.journal, id), self.world.model(id));
            assert!(held.ids().eq(model.held.ids()), "{held:?} is not {:?}", model.held);
            assert!(matches!(self.journal.lane(id).ledger(), Ledger { queued: 0, .. }));
        }
    }
}
