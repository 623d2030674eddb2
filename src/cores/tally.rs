//! Counts replies on each core, and adds them to the shared metrics a few times a second.

use crate::domain::{Code, Reply};

/// Indexed by the code's number, with zero for success.
pub struct Tally([u64; Code::ALL.len() + 1]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Tally {
    pub fn count(&mut self, reply: &Reply) {
        self.0[if let Reply::Refused(refusal) = reply { refusal.code as usize } else { 0 }] += 1;
    }

    pub fn flush(&mut self) {
        for (number, count) in (0..).zip(&mut self.0).filter(|(_, count)| **count > 0) {
            let code = Code::from_number(number).map_or("ok", Code::name);
            metrics::counter!("hongbao_requests_total", "code" => code)
                .increment(std::mem::take(count));
        }
    }
}
