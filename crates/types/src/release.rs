//! The rate at which shares or stock come out.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Refusal;

/// So many each second, exact to a millionth. Its JSON is an integer unless it has a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReleaseRate {
    whole: u64,
    fraction: u32,
}

impl ReleaseRate {
    /// One, in [`millionths`](Self::millionths).
    pub const ONE: u64 = 1_000_000;
    const RULE: &str = "a number of at least 0.000001";
    /// A JSON number above this cannot hold six decimal places.
    const FRACTIONAL_MAX: f64 = 1e9;

    /// Stops at `u64::MAX`, which is far more than any envelope or sale has.
    pub fn millionths(self) -> u64 {
        self.whole.saturating_mul(Self::ONE).saturating_add(self.fraction.into())
    }

    pub(crate) fn check(rate: Option<Self>) -> Result<(), Refusal> {
        let is_positive = rate.is_none_or(|rate| rate.millionths() > 0);
        Refusal::unless(is_positive, "release_per_sec: must be at least 0.000001")
    }

    fn as_f64(self) -> f64 {
        self.millionths() as f64 / Self::ONE as f64
    }
}

impl From<u64> for ReleaseRate {
    fn from(whole: u64) -> Self {
        Self { whole, fraction: 0 }
    }
}

impl TryFrom<f64> for ReleaseRate {
    type Error = &'static str;

    fn try_from(rate: f64) -> Result<Self, Self::Error> {
        if !(0.0..u64::MAX as f64).contains(&rate) {
            return Err(Self::RULE);
        }
        if rate >= Self::FRACTIONAL_MAX {
            return Ok((rate as u64).into());
        }
        let millionths = (rate * Self::ONE as f64).round() as u64;
        Ok(Self { whole: millionths / Self::ONE, fraction: (millionths % Self::ONE) as u32 })
    }
}

impl FromStr for ReleaseRate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<f64>().map_err(|_| Self::RULE)?.try_into()
    }
}

impl fmt::Display for ReleaseRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.fraction == 0 { self.whole.fmt(f) } else { self.as_f64().fmt(f) }
    }
}

impl Serialize for ReleaseRate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.fraction {
            0 => serializer.serialize_u64(self.whole),
            _ => serializer.serialize_f64(self.as_f64()),
        }
    }
}

impl<'de> Deserialize<'de> for ReleaseRate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Number;

        impl de::Visitor<'_> for Number {
            type Value = ReleaseRate;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(ReleaseRate::RULE)
            }

            fn visit_u64<E: de::Error>(self, rate: u64) -> Result<ReleaseRate, E> {
                Ok(rate.into())
            }

            fn visit_f64<E: de::Error>(self, rate: f64) -> Result<ReleaseRate, E> {
                rate.try_into().map_err(|_| E::invalid_value(de::Unexpected::Float(rate), &self))
            }
        }

        deserializer.deserialize_f64(Number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_reads_back_from_its_json_and_a_whole_one_stays_an_integer() {
        for (given, written, millionths) in [
            ("2", "2", 2_000_000),
            ("2.0", "2", 2_000_000),
            ("0.1", "0.1", 100_000),
            ("0.3333333333", "0.333333", 333_333),
            ("999999999.999999", "999999999.999999", 999_999_999_999_999),
            ("18446744073709551615", "18446744073709551615", u64::MAX),
        ] {
            let rate: ReleaseRate = serde_json::from_str(given).unwrap();
            assert_eq!(
                (&*serde_json::to_string(&rate).unwrap(), rate.millionths()),
                (written, millionths)
            );
            assert_eq!(serde_json::from_str::<ReleaseRate>(written).unwrap(), rate);
        }
        for bad in ["-1", "-0.5", "1e30", "\"1\""] {
            assert!(serde_json::from_str::<ReleaseRate>(bad).is_err(), "{bad}");
        }
    }
}
