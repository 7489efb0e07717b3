//! The other end, whichever protocol it speaks.

use std::convert::Infallible;

use crate::{Context, Error, NodeId, Sink, Source, Tls, nifi, quic};

#[derive(Clone, Debug)]
pub enum Target {
    Penstock(quic::Remote),
    Nifi(nifi::Remote),
}

impl Target {
    /// An `http` or `https` URL is NiFi's, reached with `protocol`. Any other address is Penstock's.
    pub fn parse(url: &str, port: &str, protocol: nifi::Protocol, tls: Option<Tls>) -> Result<Target, Error> {
        let lacking = || Error::Certificate(format!("{url} needs mutual TLS, so give a certificate"));
        if !url.starts_with("http://") && !url.starts_with("https://") {
            quic::Remote::check(url)?;
            return Ok(Target::Penstock(quic::Remote::new(vec![url.into()], port, tls.ok_or_else(lacking)?)));
        }
        if nifi::Remote::check(url)? && tls.is_none() {
            return Err(lacking());
        }
        Ok(Target::Nifi(nifi::Remote { tls, ..nifi::Remote::new(vec![url.into()], port, protocol) }))
    }

    pub fn set_compress(&mut self, compress: bool) {
        match self {
            Target::Penstock(remote) => remote.compress = compress,
            Target::Nifi(remote) => remote.compress = compress,
        }
    }

    /// Sends until it is dropped. `node` is this node.
    pub async fn push(&self, context: &Context, node: NodeId, source: &impl Source) -> Infallible {
        match self {
            Target::Penstock(remote) => remote.push(context, node, source).await,
            Target::Nifi(remote) => remote.push(context, source).await,
        }
    }

    /// Receives until it is dropped. `node` is this node.
    pub async fn pull(&self, context: &Context, node: NodeId, sink: &impl Sink) -> Infallible {
        match self {
            Target::Penstock(remote) => remote.pull(context, node, sink).await,
            Target::Nifi(remote) => remote.pull(context, sink).await,
        }
    }
}
