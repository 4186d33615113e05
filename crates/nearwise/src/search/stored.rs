//! Saving what all searches share.

use super::Kind;
use super::{
    Axioms, Geometry, Keeper, Lazy, Method, PivotSelection, Plan, Positions, Similarity, Structure, Trust, Wish,
};
use crate::error::Result;
use crate::store::{Reader, Stored, Writer, stored};

stored!(Axioms { trust, directed, hilbert, reported });
stored!(Geometry { metric, integer, signed, similarity, relative_error, absolute_error });
stored!(Plan { method, reason, measurements });
stored!(Positions { starts, positions } if |it, from| {
    u32::try_from(it.items()).is_ok_and(|items| it.rows() <= it.items() && from.ascending(&it.starts, items))
});
stored!(Structure { name, bytes, build_evaluations, height, fill, worst_case } if |it, _| {
    // They are added up.
    (it.bytes as u64).max(it.build_evaluations).max(it.worst_case.unwrap_or(0)) < 1 << 48
});
stored!(Wish { method, seed, expected_queries } if |it, _| it.method.check().is_ok());
stored! { enum Keeper { None, Scan, Classic, Dormant, Space } }
stored! { enum PivotSelection { Random, FarthestFirst, Incremental, Sparse } }
stored! { enum Similarity { Ratio, Cosine } }
stored! { enum Trust { Proved, Claimed, None } }

/// By name, so that methods may be added anywhere in their list.
impl Stored for Kind {
    fn write(&self, out: &mut Writer) {
        out.put(&Method { kind: *self, ..Method::auto() }.name());
    }

    fn read(from: &mut Reader) -> Result<Self> {
        from.get::<String>()?.parse().map(|method: Method| method.kind).map_err(|_| from.damaged())
    }
}

impl<T: Stored> Stored for Lazy<T> {
    fn write(&self, out: &mut Writer) {
        out.optional(self.get());
    }

    fn read(from: &mut Reader) -> Result<Self> {
        let lazy = Self::default();
        if let Some(built) = from.get()? {
            lazy.get_or_build(|| built);
        }
        Ok(lazy)
    }
}
