//! What a user's function may return.

use crate::error::Cause;

/// A function's result. Between small integers, searches settle ties without evaluating them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A whole number.
    Integer(f64),
    /// A number that may have been rounded.
    Real(f64),
}

/// A primitive number or a [`Number`], or a `Result` of one.
pub trait Measured {
    #[doc(hidden)]
    fn measured(self) -> Result<Number, Cause>;
}

macro_rules! measured {
    ($($variant:ident: $($type:ty)*;)*) => {$($(
        impl Measured for $type {
            fn measured(self) -> Result<Number, Cause> {
                Ok(Number::$variant(self as f64))
            }
        }
    )*)*};
}

measured! {
    Integer: u8 u16 u32 u64 usize i8 i16 i32 i64 isize;
    Real: f32 f64;
}

impl Measured for Number {
    fn measured(self) -> Result<Number, Cause> {
        Ok(self)
    }
}

impl<M: Measured, E: Into<Box<dyn std::error::Error + Send + Sync>>> Measured for Result<M, E> {
    fn measured(self) -> Result<Number, Cause> {
        self.map_err(Cause::new)?.measured()
    }
}
