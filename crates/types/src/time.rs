//! Instants, to the millisecond.

use std::{fmt, str::FromStr};

use jiff::{
    SignedDuration, Timestamp,
    civil::{self, DateTime},
    fmt::temporal::Pieces,
};

use crate::Refusal;

/// Milliseconds since 1970 in UTC. Its text is RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

/// Text is converted through civil time, because `Timestamp` ends a day before the year 9999 does.
const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

impl Time {
    /// The first and last instants that RFC 3339 can write in UTC.
    const FIRST: Self = Self(-62_167_219_200_000);
    pub(crate) const LAST: Self = Self(253_402_300_799_999);
    pub const HORIZON_SECS: u32 = 90 * 86_400;
    pub const DAY_MS: i64 = 86_400_000;

    pub fn plus_secs(self, secs: u32) -> Self {
        Self(self.0 + i64::from(secs) * 1000)
    }

    /// Whole UTC days since 1970.
    pub fn day(self) -> i64 {
        self.0.div_euclid(Self::DAY_MS)
    }

    /// The wait until `later`, rounded up, as a `Retry-After` value.
    pub fn secs_until(self, later: Self) -> u32 {
        u32::try_from((later.0 - self.0 + 999).max(0) / 1000).unwrap_or(u32::MAX)
    }

    /// The checked start and lifetime of an envelope or sale that is created now.
    pub fn schedule(
        self,
        starts_at: Option<Self>,
        ttl_secs: Option<u32>,
    ) -> Result<(Self, u32), Refusal> {
        let (starts_at, ttl_secs) = (starts_at.unwrap_or(self), ttl_secs.unwrap_or(86_400));
        let (lives, ends_at) =
            ((1..=Self::HORIZON_SECS).contains(&ttl_secs), starts_at.plus_secs(ttl_secs));
        Refusal::unless(lives, "ttl_secs: must be from 1 second to 90 days")?;
        Refusal::unless(
            starts_at <= self.plus_secs(Self::HORIZON_SECS),
            "starts_at: over 90 days ahead",
        )?;
        Refusal::unless(ends_at > self, "starts_at: so long ago that `ttl_secs` has run out")?;
        Ok((starts_at, ttl_secs))
    }

    /// The checked lifetime of an envelope or sale whose end is moved now.
    pub(crate) fn ttl_until(self, starts_at: Self, expires_at: Self) -> Result<u32, Refusal> {
        Refusal::unless(expires_at > self, "expires_at: it has passed; to end it now, cancel it")?;
        let ttl_secs = starts_at.secs_until(expires_at);
        let lives = (1..=Self::HORIZON_SECS).contains(&ttl_secs);
        Refusal::unless(lives, "expires_at: must be after `starts_at`, by at most 90 days")?;
        Ok(ttl_secs)
    }

    /// For `#[serde(serialize_with)]`: stored times are plain numbers, which SQL can compute with.
    pub fn to_millis<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(self.0)
    }

    /// The inverse of [`Self::to_millis`].
    pub fn from_millis<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let millis = serde::Deserialize::deserialize(from)?;
        Timestamp::from_millisecond(millis).map(|_| Self(millis)).map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}Z", EPOCH.saturating_add(SignedDuration::from_millis(self.0)))
    }
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let pieces = Pieces::parse(text).ok()?;
            let local = pieces.date().to_datetime(pieces.time()?).duration_since(EPOCH);
            let since_epoch =
                local - pieces.to_numeric_offset()?.duration_since(jiff::tz::Offset::UTC);
            Some(Self(since_epoch.as_millis() as i64).clamp(Self::FIRST, Self::LAST))
        };
        parse()
            .ok_or("expected an RFC 3339 time with its offset, such as 2027-02-05T20:00:00+08:00")
    }
}

crate::serde_as_string!(Time);

/// How far a local time is ahead of UTC. Its text is `+08:00`, or `Z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UtcOffset {
    pub minutes: i16,
}

impl UtcOffset {
    /// Whole local days since 1970.
    pub fn day_of(self, time: Time) -> i64 {
        Time(time.0 + i64::from(self.minutes) * 60_000).day()
    }
}

impl fmt::Display for UtcOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, minutes) =
            (if self.minutes < 0 { '-' } else { '+' }, self.minutes.unsigned_abs());
        write!(f, "{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    }
}

impl FromStr for UtcOffset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let midnight = format!("1970-01-01T00:00:00{}", text.trim()).parse::<Time>().ok();
        let is_offset = text.trim().starts_with(['+', '-', 'Z', 'z']);
        let minutes =
            midnight.filter(|at| is_offset && at.0 % 60_000 == 0).map(|at| -at.0 / 60_000);
        let minutes = minutes.filter(|minutes| minutes.abs() <= 14 * 60);
        minutes
            .map(|minutes| Self { minutes: minutes as i16 })
            .ok_or("expected an offset from -14:00 to +14:00, such as +08:00")
    }
}

crate::serde_as_string!(UtcOffset);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_read_and_written_in_hours_and_minutes() {
        for (text, minutes) in [("+08:00", 480), ("-00:30", -30), ("+14:00", 840), ("+00:00", 0)] {
            assert_eq!(text.parse(), Ok(UtcOffset { minutes }));
            assert_eq!(UtcOffset { minutes }.to_string(), text);
        }
        assert_eq!("Z".parse(), Ok(UtcOffset::default()));
        for text in ["", "8", "08:00", "+14:01", "-14:01", "+08:60", "+08:00:30", ".0+08:00"] {
            assert!(text.parse::<UtcOffset>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_local_day_begins_at_local_midnight() {
        for text in ["+08:00", "-03:30", "Z"] {
            let offset: UtcOffset = text.parse().unwrap();
            let midnight: Time = format!("1970-01-01T00:00:00{text}").parse().unwrap();
            let days = [-1, 0, Time::DAY_MS - 1, Time::DAY_MS]
                .map(|ms| offset.day_of(Time(midnight.0 + ms)));
            assert_eq!(days, [-1, 0, 0, 1], "{text}");
        }
    }
}
