//! How many records go into the next batch.

/// After this many full batches, a size that the endpoint found too large is approached again.
const RETEST_AFTER: u32 = 8;

pub struct Sizing {
    most: u64,
    /// Set by the endpoint's "too large".
    ceiling: u64,
    size: u64,
    full_batches: u32,
}

impl Sizing {
    pub fn new(most: u64) -> Self {
        Self { most, ceiling: most, size: most, full_batches: 0 }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn accepted(&mut self, count: u64) {
        if count < self.size {
            return;
        }
        self.full_batches += 1;
        if self.full_batches >= RETEST_AFTER {
            (self.ceiling, self.full_batches) = ((self.ceiling + self.ceiling.div_ceil(4)).min(self.most), 0);
        }
        self.size = (self.size * 2).min(self.ceiling);
    }

    /// To find a refused record, or to get through a slow link.
    pub fn halve(&mut self, count: u64) {
        self.size = count.div_ceil(2);
    }

    pub fn too_large(&mut self, count: u64) {
        self.halve(count);
        (self.ceiling, self.full_batches) = (self.size, 0);
    }

    /// The record that made batches too large is out of the way.
    pub fn lift_ceiling(&mut self) {
        self.ceiling = self.most;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_settles_near_any_limit_and_recovers_when_that_is_lifted() {
        for limit in [1, 7, 100, 4999] {
            let (mut sizing, mut sent, mut wasted) = (Sizing::new(5000), 0, 0);
            for _ in 0..1000 {
                let size = sizing.size();
                if size > limit {
                    sizing.too_large(size);
                    wasted += 1;
                } else {
                    sizing.accepted(size);
                    sent += size;
                }
            }
            assert!(wasted < 150 && sent > limit * 500, "{limit}: {wasted} wasted, {sent} sent");
            (0..400).for_each(|_| sizing.accepted(sizing.size()));
            assert_eq!(sizing.size(), 5000);
        }
    }
}
