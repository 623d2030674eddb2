//! Money, as a whole number of minor units.

use std::{fmt, iter::Sum, ops};

use serde::{Deserialize, Deserializer, Serialize, de};

/// From zero to [`Amount::MAX`] minor units. Arithmetic that would leave that range panics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Amount(u64);

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
    /// Small enough to be exact in a JavaScript number.
    pub const MAX: Self = Self(1_000_000_000_000_000);

    #[inline]
    pub const fn new(units: u64) -> Option<Self> {
        if units <= Self::MAX.0 { Some(Self(units)) } else { None }
    }

    /// For a result that the caller has shown to be in range.
    pub fn of(units: impl TryInto<u64>) -> Self {
        units.try_into().ok().and_then(Self::new).expect("an amount is within 0..=10^15")
    }

    pub const fn units(self) -> u64 {
        self.0
    }

    #[inline]
    pub const fn signed(self) -> i64 {
        self.0.cast_signed()
    }

    /// The product, which may be far beyond any amount.
    pub fn times(self, count: u64) -> u128 {
        u128::from(self.0) * u128::from(count)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }
}

impl ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::of(self.0 + other.0)
    }
}

impl ops::Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.checked_sub(other).expect("an amount is never negative")
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, ops::Add::add)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Units;

        impl de::Visitor<'_> for Units {
            type Value = Amount;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a whole number of minor units, at most 10^15")
            }

            fn visit_u64<E: de::Error>(self, units: u64) -> Result<Amount, E> {
                Amount::new(units)
                    .ok_or_else(|| E::invalid_value(de::Unexpected::Unsigned(units), &self))
            }
        }

        deserializer.deserialize_u64(Units)
    }
}

/// One unit of the currency is ten to the `exponent` minor units.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Currency {
    pub code: String,
    pub exponent: u8,
}
