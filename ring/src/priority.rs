//! A thread's claim on the processor and the disk.

use std::io;

/// From now on this thread runs only when its CPU has nothing else to do, and gives way at once when it has.
pub fn lower_to_idle() -> io::Result<()> {
    const THIS_THREAD: libc::c_int = 0;
    const IOPRIO_WHO_PROCESS: libc::c_int = 1;
    const IOPRIO_IDLE: libc::c_int = 3 << 13;
    // SAFETY: the call takes only numbers. Only some disk schedulers heed it, so its outcome is of no interest.
    unsafe { libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, THIS_THREAD, IOPRIO_IDLE) };
    // The kernel's `sched_param` is one number. This is a raw call because musl's wrapper always fails.
    let priority: libc::c_int = 0;
    // SAFETY: the kernel reads `priority` during the call, and keeps no pointer to it.
    match unsafe { libc::syscall(libc::SYS_sched_setscheduler, THIS_THREAD, libc::SCHED_IDLE, &raw const priority) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
