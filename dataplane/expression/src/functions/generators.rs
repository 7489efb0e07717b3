//! Functions that take no subject.

use super::Input::{Any, Boolean, Text};
use super::{Function, function, hashes, math, on_text, text, uri};
use crate::ResultType;
use crate::java_time::Instant;
use crate::value::Value;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

pub(super) const FUNCTIONS: &[Function] = &[
    on_text("literal", &[Any], |call, env| match call.argument(0).value(env)? {
        Value::Null => Ok(Value::borrowed("null")),
        value => text::as_text(value, env),
    }),
    on_text("getStateValue", &[Text], |call, env| {
        call.argument(0).text(env)?.and_then(|name| env.scope.state(&name)).map_or(Ok(Value::Null), Value::built)
    }),
    function("now", Any, &[], ResultType::Date, |_, _| Ok(Value::Date(Instant::now().millis()))),
    function("nextInt", Any, &[], ResultType::WholeNumber, |_, _| {
        Ok(Value::Whole(NEXT.fetch_add(1, Ordering::Relaxed)))
    }),
    function("random", Any, &[], ResultType::WholeNumber, |_, _| Ok(Value::Whole(fastrand::i64(0..)))),
    function("math", Any, &[Text], ResultType::Number, math::without_subject),
    on_text("UUID", &[], |_, _| hashes::random_uuid()),
    on_text("getUri", &[Text; 7], uri::get_uri),
    on_text("thread", &[], |_, _| Value::built(std::thread::current().name().unwrap_or("unnamed").to_owned())),
    on_text("ip", &[], |_, _| Value::built(ADDRESS.to_string())),
    on_text("hostname", &[Boolean], |call, env| {
        Ok(Value::borrowed(if call.argument(0).boolean(env)? == Some(true) { &FULL_NAME } else { &HOST_NAME }))
    })
    .requiring(0),
];

static NEXT: AtomicI64 = AtomicI64::new(0);

static HOST_NAME: LazyLock<String> =
    LazyLock::new(|| dns_lookup::get_hostname().unwrap_or_else(|_| "localhost".into()));

static ADDRESS: LazyLock<IpAddr> = LazyLock::new(|| {
    let addresses = dns_lookup::lookup_host(&HOST_NAME).unwrap_or_default();
    addresses.into_iter().min_by_key(IpAddr::is_ipv6).unwrap_or(Ipv4Addr::LOCALHOST.into())
});

static FULL_NAME: LazyLock<String> =
    LazyLock::new(|| dns_lookup::lookup_addr(&ADDRESS).unwrap_or_else(|_| HOST_NAME.clone()));
