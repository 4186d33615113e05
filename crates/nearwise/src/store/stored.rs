//! Turning values into bytes and back. A structure lists its fields in [`stored!`], and needs nothing more.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Array, Reader, Writer};
use crate::error::{Flaw, Result};

/// A value that can be written, and read again.
pub trait Stored: Sized {
    fn write(&self, out: &mut Writer);
    fn read(from: &mut Reader) -> Result<Self>;
}

/// Implements [`Stored`] by the fields of a struct, or by the place of a bare variant. The lists are part of the
/// file format: see docs/files.md before changing one.
///
/// A file may be forged, so `if |value, reader| ...` must bound every field that sizes an allocation or ends a loop.
/// It must not read an array, but through [`Reader::later`]. Any other field may be left to the [`Guard`](super::Guard).
macro_rules! stored {
    (enum $type:ty { $($variant:ident),* $(,)? }) => {
        impl $crate::store::Stored for $type {
            fn write(&self, out: &mut $crate::store::Writer) {
                match self { $(Self::$variant)|* => {} }
                out.put(&[$(Self::$variant),*].iter().take_while(|&variant| variant != self).count());
            }

            fn read(from: &mut $crate::store::Reader) -> $crate::error::Result<Self> {
                [$(Self::$variant),*].get(from.get::<usize>()?).copied().ok_or_else(|| from.damaged())
            }
        }
    };
    (impl[$($generics:tt)*] $type:ty { $($field:tt),* $(,)? } $(if $is_sound:expr)?) => {
        impl<$($generics)*> $crate::store::Stored for $type {
            fn write(&self, out: &mut $crate::store::Writer) {
                $(out.put(&self.$field);)*
            }

            fn read(from: &mut $crate::store::Reader) -> $crate::error::Result<Self> {
                let value = Self { $($field: from.get()?),* };
                $(
                    let is_sound: fn(&Self, &mut $crate::store::Reader) -> bool = $is_sound;
                    if !is_sound(&value, from) {
                        return Err(from.damaged());
                    }
                )?
                Ok(value)
            }
        }
    };
    ($type:ty { $($field:tt),* $(,)? } $(if $is_sound:expr)?) => {
        $crate::store::stored!(impl[] $type { $($field),* } $(if $is_sound)?);
    };
}
pub(crate) use stored;

stored!(Flaw { row, column, cause });
stored!(impl[T: Stored] Range<T> { start, end });

/// Seven bits to a byte, lowest first.
impl Stored for u64 {
    fn write(&self, out: &mut Writer) {
        let mut rest = *self;
        while rest >= 128 {
            out.raw(&[rest as u8 | 128]);
            rest >>= 7;
        }
        out.raw(&[rest as u8]);
    }

    fn read(from: &mut Reader) -> Result<Self> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = from.raw(1)?[0];
            number |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Ok(number);
            }
        }
        Err(from.damaged())
    }
}

macro_rules! counts {
    ($($type:ty)*) => {$(
        impl Stored for $type {
            fn write(&self, out: &mut Writer) {
                out.put(&(*self as u64));
            }

            fn read(from: &mut Reader) -> Result<Self> {
                from.get::<u64>()?.try_into().map_err(|_| from.damaged())
            }
        }
    )*};
}
counts!(u32 usize);

macro_rules! fixed {
    ($($type:ty)*) => {$(
        impl Stored for $type {
            fn write(&self, out: &mut Writer) {
                out.raw(&self.to_le_bytes());
            }

            fn read(from: &mut Reader) -> Result<Self> {
                Ok(Self::from_le_bytes(from.raw(size_of::<Self>())?.try_into().expect("so many were taken")))
            }
        }
    )*};
}
fixed!(u8 i16 f32 f64);

impl Stored for bool {
    fn write(&self, out: &mut Writer) {
        out.put(&u8::from(*self));
    }

    fn read(from: &mut Reader) -> Result<Self> {
        Ok(from.get::<u8>()? != 0)
    }
}

impl<T: FromBytes + IntoBytes + Immutable + Send + Sync + 'static> Stored for Array<T> {
    fn write(&self, out: &mut Writer) {
        out.array(self.as_byte_array());
    }

    fn read(from: &mut Reader) -> Result<Self> {
        from.array()
    }
}

impl Stored for String {
    fn write(&self, out: &mut Writer) {
        out.put(&self.len());
        out.raw(self.as_bytes());
    }

    fn read(from: &mut Reader) -> Result<Self> {
        let length = from.get()?;
        Self::from_utf8(from.raw(length)?.into()).map_err(|_| from.damaged())
    }
}

/// For the few names that the library itself gives. Each is kept once, for good.
impl Stored for &'static str {
    fn write(&self, out: &mut Writer) {
        out.put(&self.to_string());
    }

    fn read(from: &mut Reader) -> Result<Self> {
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let name: String = from.get()?;
        from.ensure(name.len() <= 64)?;
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let name = names.get(&*name).copied().unwrap_or_else(|| name.leak());
        names.insert(name);
        Ok(name)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Writer) {
        out.optional(self.as_ref());
    }

    fn read(from: &mut Reader) -> Result<Self> {
        from.get::<bool>()?.then(|| from.get()).transpose()
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, out: &mut Writer) {
        out.put(&self.len());
        self.iter().for_each(|value| out.put(value));
    }

    fn read(from: &mut Reader) -> Result<Self> {
        (0..from.get::<usize>()?).map(|_| from.get()).collect()
    }
}

impl<T: Stored, const N: usize> Stored for [T; N] {
    fn write(&self, out: &mut Writer) {
        out.put(&N);
        self.iter().for_each(|value| out.put(value));
    }

    fn read(from: &mut Reader) -> Result<Self> {
        from.get::<Vec<T>>()?.try_into().map_err(|_| from.damaged())
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn write(&self, out: &mut Writer) {
        out.put(&self.0);
        out.put(&self.1);
    }

    fn read(from: &mut Reader) -> Result<Self> {
        Ok((from.get()?, from.get()?))
    }
}

macro_rules! pointers {
    ($($pointer:ident)*) => {$(
        impl<T: Stored> Stored for $pointer<T> {
            fn write(&self, out: &mut Writer) {
                out.put(&**self);
            }

            fn read(from: &mut Reader) -> Result<Self> {
                from.get().map(Self::new)
            }
        }
    )*};
}
pointers!(Arc Box);
