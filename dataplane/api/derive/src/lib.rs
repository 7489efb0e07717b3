//! The derive macros of penstock-api.
