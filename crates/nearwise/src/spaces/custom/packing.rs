//! A user's items in a page: as their own two functions write and read them.

use std::sync::Arc;

use super::{Custom, Objects, Outcome};
use crate::error::{Cause, Error, Result, require};
use crate::search::{Axioms, Storable, Trust};
use crate::spaces::packing::{Item, Packing};
use crate::store::{Row, decode, encode};

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Write<T> = Box<dyn Fn(&T) -> Outcome<Vec<u8>> + Send + Sync>;
type Read<T> = Box<dyn Fn(&[u8]) -> Outcome<T> + Send + Sync>;

struct Coded<T> {
    space: Custom<T>,
    write: Write<T>,
    read: Read<T>,
}

impl<T: Send + Sync + 'static> Custom<T> {
    pub(crate) fn packing<A: Into<Failure>, B: Into<Failure>>(
        &self,
        write: impl Fn(&T) -> std::result::Result<Vec<u8>, A> + Send + Sync + 'static,
        read: impl Fn(&[u8]) -> std::result::Result<T, B> + Send + Sync + 'static,
    ) -> Arc<dyn Packing<Self>> {
        Arc::new(Coded {
            space: self.alike(Vec::new(), 0),
            write: Box::new(move |item| write(item).map_err(Cause::new)),
            read: Box::new(move |bytes| read(bytes).map_err(Cause::new)),
        })
    }
}

impl<T: Send + Sync + 'static> Packing<Custom<T>> for Coded<T> {
    fn name(&self) -> &'static str {
        Custom::<T>::NAME
    }

    fn pack(&self, space: &Custom<T>, row: Row) -> Result<Vec<u8>> {
        (self.write)(space.items.get(row)).map_err(Error::Function)
    }

    fn unpack(&self, form: &Custom<T>, items: &[Item]) -> Result<Custom<T>> {
        let read = |&(position, bytes): &Item| (self.read)(bytes).map(|item| Arc::new((position, item)));
        Ok(form.with(Objects::numbered(items.iter().map(read).collect::<Outcome<_>>().map_err(Error::Function)?)))
    }

    fn write_form(&self, space: &Custom<T>, _: Option<&Custom<T>>) -> Result<Vec<u8>> {
        require!(
            space.axioms.trust != Trust::None,
            "a paged index of a function must assume a metric or a quasimetric"
        );
        require!(space.split.is_none(), "split does not apply to a paged index");
        Ok(encode(&(space.axioms, space.tolerance)))
    }

    /// What was assumed when the index was made still holds.
    fn read_form(&self, record: &[u8]) -> Result<Custom<T>> {
        let ((axioms, tolerance), own) = (decode::<(Axioms, f64)>(record)?, self.space.axioms);
        let assumed = if axioms.directed { "quasimetric" } else { "metric" };
        require!(own.trust == Trust::None || own.directed == axioms.directed, "the index assumes a {assumed}");
        Ok(Custom { axioms, tolerance, ..self.space.alike(Vec::new(), 0) })
    }
}
