//! Saving the classic indexes.

use super::bounds::Pairs;
use super::{Adapter, Aesa, Classic, Dormant, Laesa, Neighbours, Scan, Table, Tree, visit};
use crate::error::Result;
use crate::search::{Keeper, Searcher, Storable};
use crate::store::{Array, Reader, Stored, Writer, stored};

stored!(Adapter { index, stored, structure });
stored!(visit::Stored { geometry, axioms, whole });
stored!(Dormant { useful, wish, index });

/// What [`Searcher::write`] wrote, unless that was nothing.
pub fn read_searcher<S: Storable>(keeper: Keeper, from: &mut Reader) -> Result<Option<Box<dyn Searcher<S>>>> {
    Ok(Some(match keeper {
        Keeper::None => return Ok(None),
        Keeper::Scan => Box::new(Scan),
        Keeper::Classic => Box::new(from.get::<Adapter>()?),
        Keeper::Dormant => Box::new(from.get::<Dormant>()?),
        Keeper::Space => S::read_searcher(from)?,
    }))
}

/// A classic index that can write itself, behind the number of its layout.
pub trait Layout {
    fn write_numbered(&self, out: &mut Writer);
}

macro_rules! layouts {
    ($($number:literal $type:ty,)*) => {
        $(impl Layout for $type {
            fn write_numbered(&self, out: &mut Writer) {
                out.put(&($number as u8));
                out.put(self);
            }
        })*

        impl Stored for Box<dyn Classic> {
            fn write(&self, out: &mut Writer) {
                self.write_numbered(out);
            }

            fn read(from: &mut Reader) -> Result<Self> {
                match from.get::<u8>()? {
                    $($number => Ok(Box::new(from.get::<$type>()?)),)*
                    _ => Err(from.damaged()),
                }
            }
        }
    };
}

layouts!(0 Tree, 1 Table, 2 Laesa, 3 Aesa, 4 Neighbours,);

/// Under a metric the two directions are one array.
impl<T: Send + Sync + 'static> Stored for Pairs<T>
where
    Array<T>: Stored,
{
    fn write(&self, out: &mut Writer) {
        out.put(&self.to);
        out.optional(self.is_directed().then_some(&self.from));
    }

    fn read(from: &mut Reader) -> Result<Self> {
        let (to, back): (Array<T>, Option<Array<T>>) = from.get()?;
        Ok(Self { from: back.unwrap_or_else(|| to.clone()), to })
    }
}
