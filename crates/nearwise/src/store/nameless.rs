//! Files that get their name only once they are complete, so that a process which is killed leaves nothing behind.

pub use system::{create, link};

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library cannot link through /proc")]
mod system {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    /// `None` where the system has no such files.
    pub fn create(folder: &Path) -> Option<File> {
        let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let (from, to) = (CString::new(handle(file))?, CString::new(name.as_os_str().as_bytes())?);
        // SAFETY: both paths end in NUL, and outlive the call.
        match unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
