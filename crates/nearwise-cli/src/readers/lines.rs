//! A file with one item on each line.

/// Lines end in LF, CRLF or CR.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let mut start = 0;
    memchr::memchr2_iter(b'\n', b'\r', bytes).chain([text.len()]).filter_map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        let completes_crlf = end > 0 && bytes[end - 1..].starts_with(b"\r\n");
        (!line.is_empty() || !(completes_crlf || end == text.len())).then_some(line)
    })
}
