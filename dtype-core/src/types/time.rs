//! NumPy's `datetime64` and `timedelta64`.

use std::fmt::{self, Debug, Display};
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

macro_rules! units {
    ($($name:ident $code:literal $what:literal;)*) => {
        /// A unit of NumPy's time types.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum TimeUnit {
            $(#[doc = $what] $name,)*
        }

        impl TimeUnit {
            const CODES: &[(Self, &str)] = &[$((Self::$name, $code)),*];
        }

        /// The units of [`Datetime`] and [`Timedelta`], as types.
        pub mod unit {
            use std::marker::PhantomData;

            use bytemuck::{Pod, Zeroable};

            use super::{TimeStep, TimeUnit};

            /// A type that stands for a [`TimeStep`].
            pub trait Unit: Pod + Default + Send + Sync {
                /// The length of one tick.
                const STEP: TimeStep;
            }

            $(
                #[doc = $what]
                #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
                #[repr(C)]
                pub struct $name;

                impl Unit for $name {
                    const STEP: TimeStep = TimeStep::of(TimeUnit::$name);
                }
            )*

            /// A multiple of a unit: `Times<10, Millis>` is NumPy's `10ms`.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
            #[repr(transparent)]
            pub struct Times<const N: u32, U>(PhantomData<U>);

            impl<const N: u32, U: Unit> Unit for Times<N, U> {
                const STEP: TimeStep = {
                    assert!(N > 0, "a time step cannot be 0");
                    assert!(N == 1 || !matches!(U::STEP.unit, TimeUnit::Generic), "a multiple needs a unit");
                    TimeStep { unit: U::STEP.unit, count: N * U::STEP.count }
                };
            }
        }
    };
}

units! {
    Generic "" "No unit, as in a bare `datetime64`";
    Years "Y" "`Y`";
    Months "M" "`M`";
    Weeks "W" "`W`";
    Days "D" "`D`";
    Hours "h" "`h`";
    Minutes "m" "`m`";
    Seconds "s" "`s`";
    Millis "ms" "`ms`";
    Micros "us" "`us`";
    Nanos "ns" "`ns`";
    Picos "ps" "`ps`";
    Femtos "fs" "`fs`";
    Attos "as" "`as`";
}

/// The length of one tick of a time type: a count of a unit. It prints as `[ms]` or `[10ms]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimeStep {
    /// The unit.
    pub unit: TimeUnit,
    /// How many units make a tick; nearly always 1.
    pub count: u32,
}

impl TimeStep {
    /// A step of one `unit`.
    pub const fn of(unit: TimeUnit) -> Self {
        Self { unit, count: 1 }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return Some(Self::of(TimeUnit::Generic));
        }
        let text = text.strip_prefix('[')?.strip_suffix(']')?;
        let (count, code) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        let count = if count.is_empty() { 1 } else { count.parse().ok()? };
        let (unit, _) = *TimeUnit::CODES.iter().find(|(_, known)| *known == code)?;
        (count > 0).then_some(Self { unit, count })
    }

    pub(crate) fn marker(self) -> String {
        match self.count {
            1 => format!("unit::{:?}", self.unit),
            count => format!("unit::Times<{count}, unit::{:?}>", self.unit),
        }
    }
}

impl Display for TimeStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, code) = TimeUnit::CODES[self.unit as usize];
        match (self.unit, self.count) {
            (TimeUnit::Generic, _) => Ok(()),
            (_, 1) => write!(f, "[{code}]"),
            (_, count) => write!(f, "[{count}{code}]"),
        }
    }
}

macro_rules! time_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name<U>(i64, PhantomData<U>);

        impl<U> $name<U> {
            /// Not a time, NumPy's `NaT`.
            pub const NAT: Self = Self::new(i64::MIN);

            /// The value of this many ticks.
            pub const fn new(ticks: i64) -> Self {
                Self(ticks, PhantomData)
            }

            /// The count of ticks; `i64::MIN` for [`NAT`](Self::NAT).
            pub const fn ticks(&self) -> i64 {
                self.0
            }

            /// Whether this is [`NAT`](Self::NAT).
            pub const fn is_nat(&self) -> bool {
                self.0 == i64::MIN
            }
        }

        impl<U: unit::Unit> Debug for $name<U> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                if self.is_nat() { f.write_str("NaT") } else { write!(f, "{}({}{})", stringify!($name), self.0, U::STEP) }
            }
        }
    };
}

time_type! {
    /// NumPy's `datetime64[U]`: ticks since 1970-01-01, with no time zone. `U` is from [`unit`](mod@unit).
    Datetime
}

time_type! {
    /// NumPy's `timedelta64[U]`: a signed count of ticks. `U` is from [`unit`](mod@unit).
    Timedelta
}
