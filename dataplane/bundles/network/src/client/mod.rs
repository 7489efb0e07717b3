//! An HTTP/1.1 client. It parses with httparse and not with hyper, which can neither send nor show the case of a
//! header's name, and flows turn those names into attributes.

pub mod cookies;
pub mod credentials;
pub mod head;
mod request;
mod response;

pub use request::{Body, Request, parse_url};
pub use response::Response;

use crate::dial::{Dialer, timed};
use crate::link::Link;
use crate::pool::Pool;
use cookies::Jar;
use credentials::Credentials;
use head::Head;
use penstock_api::Context;
use std::io;
use std::time::Duration;

pub struct Client {
    pub dialer: Dialer,
    pub pool: Pool,
    pub read_timeout: Duration,
    pub write_timeout: Duration,
    pub credentials: Option<Credentials>,
    pub follows_redirects: bool,
}

impl Client {
    /// Logs in and follows redirects. Credentials go only to the server that the request names.
    pub async fn send<'a>(
        &'a self,
        cx: &'a Context,
        mut request: Request,
        jar: Option<&Jar>,
    ) -> io::Result<Response<'a>> {
        const MAX_REDIRECTS: usize = 20;
        let (home, mut redirects) = (request.url.origin(), 0);
        let mut answer = None;
        loop {
            let credentials = self.credentials.as_ref().filter(|_| request.url.origin() == home);
            let authorization = answer.clone().or_else(|| credentials?.up_front());
            let cookie = jar.and_then(|jar| jar.header_for(&request.url, cx.wall_ms()));
            let extra = [("Authorization", authorization), ("Cookie", cookie)];
            let response = self.exchange(cx, &request, &extra).await?;
            let head = &response.head;
            jar.inspect(|jar| jar.store(&request.url, head.all("set-cookie"), cx.wall_ms()));

            let is_challenged = head.status == 401 && answer.is_none();
            let is_redirected = self.follows_redirects && matches!(head.status, 300..=303 | 307 | 308);
            let target = head.get("location").filter(|_| is_redirected).and_then(|to| request.url.join(to).ok());
            answer = credentials.filter(|_| is_challenged).and_then(|credentials| credentials.answer(head, &request));
            match target.filter(|url| matches!(url.scheme(), "http" | "https")) {
                Some(_) if redirects == MAX_REDIRECTS => {
                    return Err(io::Error::other(format!("there were more than {MAX_REDIRECTS} redirects")));
                }
                Some(url) => {
                    request.redirect(url, head.status);
                    redirects += 1;
                }
                None if answer.is_some() => {}
                None => return Ok(response),
            }
            response.discard().await;
        }
    }

    async fn exchange<'a>(
        &'a self,
        cx: &'a Context,
        request: &Request,
        extra: &[(&str, Option<String>)],
    ) -> io::Result<Response<'a>> {
        let (url, origin) = (&request.url, request.url.origin().ascii_serialization());
        let is_secure = url.scheme() == "https";
        let head = request.head(extra, self.dialer.proxy.as_ref().filter(|proxy| proxy.is_http() && !is_secure))?;
        if let Some(mut link) = self.pool.take(&origin) {
            match self.attempt(cx, &mut link, &head, request).await {
                // The server closed it while it was idle.
                Err(error) if is_hang_up(&error) => {}
                outcome => return Response::new(self, cx, link, outcome?, request),
            }
        }
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let mut link = self.dialer.dial(cx, host, port, is_secure).await?;
        let head = self.attempt(cx, &mut link, &head, request).await?;
        Response::new(self, cx, link, head, request)
    }

    async fn attempt(&self, cx: &Context, link: &mut Link, head: &str, request: &Request) -> io::Result<Head> {
        let refusal = match request.write(cx, link, head, self.write_timeout).await {
            Err(error) if !is_hang_up(&error) => return Err(error),
            outcome => outcome.err(),
        };
        // A server may answer and close without taking the whole body.
        match (timed(cx, self.read_timeout, "waiting for the response", Head::read(link)).await, refusal) {
            (Ok(head), None) => Ok(head),
            (Ok(head), Some(_)) if !head.is_success() => Ok(Head { is_last: true, ..head }),
            (_, Some(error)) | (Err(error), None) => Err(error),
        }
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset | io::ErrorKind::UnexpectedEof)
}
