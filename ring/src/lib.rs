//! One io_uring for each thread, with files and sockets on it.
