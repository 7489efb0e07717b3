//! PutEmail. A FlowFile goes on only once the server has taken its message for every recipient.

mod message;
mod put_email;
mod smtp;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "email",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[Entry::processor::<put_email::PutEmail>()],
    depends_on: &[&penstock_tls::BUNDLE],
    ..Bundle::BUILT_IN
};
