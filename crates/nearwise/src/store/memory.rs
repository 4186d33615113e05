//! Large buffers on huge pages, which spares most page faults and most misses of the address cache.
#![allow(unsafe_code, reason = "advice to the kernel")]

use zerocopy::FromZeros;

/// An empty vector with room for `capacity` values.
#[inline]
pub fn reserved<T>(capacity: usize) -> Vec<T> {
    let mut values = Vec::with_capacity(capacity);
    advise(&mut values);
    values
}

/// `len` zeros. Pages that are never written are never touched, unless `T` needs more than the usual alignment.
pub fn zeroed<T: FromZeros>(len: usize) -> Vec<T> {
    if align_of::<T>() > 16 {
        let mut values = reserved(len);
        values.resize_with(len, T::new_zeroed);
        return values;
    }
    let refused = |_| std::alloc::handle_alloc_error(std::alloc::Layout::array::<T>(len).expect("the size fits"));
    let mut values = T::new_vec_zeroed(len).unwrap_or_else(refused);
    advise(&mut values);
    values
}

#[inline]
fn advise<T>(values: &mut Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), values.capacity() * size_of::<T>());
    let skipped = start.align_offset(HUGE_PAGE);
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies inside the vector's allocation, and this advice changes no byte of it.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE)
        };
    }
}
