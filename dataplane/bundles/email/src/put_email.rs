use crate::message::{self, Addresses, Attachment, LINE_BYTES, Message, NamedCharset, set_header};
use crate::smtp::{Route, Security, Smtp};
use lettre::message::Mailboxes;
use lettre::message::header::{self, ContentType, Headers};
use penstock_api::{
    Component, Context, Error, Event, Expr, Fault, FlowFile, Pattern, Port, Processor, Relationship, Result, Secret,
    Service,
};
use penstock_tls::SslContext;
use penstock_tls::rustls::ClientConfig;
use std::cell::OnceCell;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

/// Sends an email for each FlowFile, perhaps with its content as the text or as an attachment.
///
/// A message is sent to all of its recipients or to none. A line break in a header's value becomes a space, and one in
/// an address is a failure.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.PutEmail", calls_out, check = Self::check)]
#[unsupported(
    "Authorization Mode",
    was = "authorization-mode",
    unless = ["password-based-authorization-mode", "Use Password"],
    because = "there is no provider of OAuth 2 tokens"
)]
#[unsupported(
    "OAuth2 Access Token Provider",
    was = "oauth2-access-token-provider",
    because = "only passwords are used"
)]
#[tuning(
    "SMTP Socket Factory",
    unless = ["javax.net.ssl.SSLSocketFactory", "javax.net.SocketFactory"],
    because = "`mail.smtp.ssl.enable` decides on TLS"
)]
#[tuning("mail.smtp.starttls.required", unless = "true", because = "STARTTLS is never optional")]
#[tuning("mail.smtp.ssl.protocols", because = "the SSL context decides")]
#[tuning("mail.smtp.writetimeout", because = "`mail.smtp.timeout` covers writing too")]
pub struct PutEmail {
    /// The server's name or address.
    #[property("SMTP Hostname")]
    host: Expr,
    /// Its port.
    #[property("SMTP Port", default = "25")]
    port: Expr<Port>,
    /// The user. Without one, there is no login.
    #[property("SMTP Username", default = "")]
    user: Expr,
    /// The user's password.
    #[property("SMTP Password")]
    password: Option<Secret<Expr>>,
    /// Whether to log in, by PLAIN or LOGIN, where the server offers that.
    #[property("SMTP Auth", default = "true")]
    logs_in: Expr<bool>,
    /// Whether to use STARTTLS. A server that lacks it is then sent nothing.
    #[property("SMTP START TLS", was = ["SMTP TLS", "SMTP STARTTLS"], default = "false")]
    starts_tls: Expr<bool>,
    /// Whether TLS begins at once. Without this, it does on port 465.
    #[property("mail.smtp.ssl.enable")]
    is_implicit: Option<Expr<bool>>,
    /// Whom to trust, if not the system's authorities, and the key to show. NiFi lacks this property.
    #[property("SSL Context Service")]
    tls: Option<Service<SslContext>>,
    /// The author.
    #[property("From")]
    from: Expr<Addresses>,
    /// The recipients, between commas.
    #[property("To")]
    to: Option<Expr<Addresses>>,
    /// Those of a copy.
    #[property("CC")]
    cc: Option<Expr<Addresses>>,
    /// Those of a copy whom the message does not name.
    #[property("BCC")]
    bcc: Option<Expr<Addresses>>,
    /// Where answers should go.
    #[property("Reply-To")]
    reply_to: Option<Expr<Addresses>>,
    /// The subject.
    #[property("Subject", default = "Message from NiFi")]
    subject: Expr,
    /// The text.
    #[property("Message", default = "")]
    text: Expr,
    /// Whether the content is the text instead. It may then have 16 MB.
    #[property(
        "FlowFile Content as Message",
        was = ["email-ff-content-as-message", "Flow file content as message"],
        default = "false"
    )]
    is_content_text: Expr<bool>,
    /// The text's media type.
    #[property("Content Type", default = "text/plain")]
    content_type: Expr,
    /// The character set of the content as text, and of the text that is sent.
    #[property("Input Character Set", was = "input-character-set", default = "UTF-8")]
    charset: NamedCharset,
    /// Whether to attach the content, of any size, under its `filename` and `mime.type`.
    #[property("Attach File", default = "false")]
    attaches: bool,
    /// Whether the text ends with all attributes.
    #[property("Include All Attributes In Message", default = "false")]
    lists_attributes: bool,
    /// Attributes whose names match become headers, but never those for addresses or for the content's form.
    #[property(
        "Attributes to Send as Headers Regular Expression",
        was = ["attribute-name-regex", "Attributes to Send as Headers (Regex)"]
    )]
    header_names: Option<Pattern>,
    /// The X-Mailer header.
    #[property("SMTP X-Mailer Header", default = "NiFi")]
    mailer: Expr,
    /// Where bounces go, if not to the author.
    #[property("mail.smtp.from")]
    sender: Option<Expr<Addresses>>,
    /// What the client calls itself, if not by its address.
    #[property("mail.smtp.localhost", expression = Environment)]
    hello: Option<String>,
    /// How many milliseconds connecting may take.
    #[property("mail.smtp.connectiontimeout", default = "30000")]
    connect_ms: NonZero<u32>,
    /// How many milliseconds the server may be silent.
    #[property("mail.smtp.timeout", default = "120000")]
    silence_ms: NonZero<u32>,
    /// FlowFiles whose message the server has taken.
    success: Relationship,
    /// All others, penalized.
    #[relationship(failure)]
    _failure: Relationship,
    #[state]
    config: OnceCell<Arc<ClientConfig>>,
}

impl Processor for PutEmail {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let route = self.route(file)?;
        let (server, uri) = (format!("{}:{}", route.host, route.port), format!("mailto:{}", route.recipients[0]));
        let message = self.compose(file, route.sender.domain(), cx).await?;
        send(route, message, cx).await.map_err(|error| error.context(format_args!("sending to {server}")))?;
        file.report(Event::Send, uri);
        Ok(self.success)
    }
}

impl PutEmail {
    fn check(&mut self) -> Result<(), Fault> {
        match self.to.is_none() && self.cc.is_none() && self.bcc.is_none() {
            true => Err(Fault::invalid("set at least one of `To`, `CC` and `BCC`")),
            false => Ok(()),
        }
    }

    fn route(&self, file: &FlowFile) -> Result<Route> {
        let (port, user) = (self.port.eval(file)?.0, self.user.eval(file)?);
        let security = match self.is_implicit.as_ref().map_or(Ok(port == 465), |truth| truth.eval(file))? {
            true => Security::Implicit,
            false if self.starts_tls.eval(file)? => Security::StartTls,
            false => Security::None,
        };
        let password = self.password.as_ref().map(|password| password.expose().eval(file)).transpose();
        let password = password.map_err(|_| Error::data("the expression of `SMTP Password` has failed"))?;
        let sender = addresses(&self.sender, file)?.into_iter().chain(self.from.eval(file)?.0).next();
        let mut recipients = vec![];
        for list in [&self.to, &self.cc, &self.bcc] {
            recipients.extend(addresses(list, file)?.into_iter().map(|mailbox| mailbox.email));
        }
        if recipients.is_empty() {
            return Err(Error::data("`To`, `CC` and `BCC` are all empty"));
        }
        let make_config =
            || self.tls.as_ref().map_or_else(|| SslContext::default().client_config(), |tls| tls.client_config());
        Ok(Route {
            host: self.host.text(file)?.trim().into(),
            port,
            security,
            tls: self.config.get_or_init(|| make_config().into()).clone(),
            login: (self.logs_in.eval(file)? && !user.is_empty()).then(|| (user, password.unwrap_or_default())),
            hello: self.hello.clone(),
            connect_timeout: Duration::from_millis(self.connect_ms.get().into()),
            timeout: Duration::from_millis(self.silence_ms.get().into()),
            sender: sender.ok_or_else(|| Error::data("`From` is empty"))?.email,
            recipients,
        })
    }

    async fn compose(&self, file: &FlowFile, domain: &str, cx: &Context) -> Result<Message> {
        let mut headers = Headers::new();
        headers.set(header::Date::now());
        // It is the same on every try, so that a receiver can tell a repeat.
        let component = cx.id().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        set_header(&mut headers, "Message-ID", &format!("<{}.{component:.40}@{domain}>", file.uuid()))?;
        if let Some(pattern) = &self.header_names {
            for (name, value) in
                file.attributes().into_iter().filter(|(name, _)| pattern.matches(name).unwrap_or(false))
            {
                match message::is_reserved(name) {
                    true => cx.warn(format_args!("the attribute `{name}` is not sent, since that header is reserved")),
                    false => set_header(&mut headers, name, value)?,
                }
            }
        }
        let any =
            |list: &Option<_>| addresses(list, file).map(|found| Some(found).filter(|it| it.iter().next().is_some()));
        headers.set(header::From::from(self.from.eval(file)?.0));
        any(&self.to)?.into_iter().for_each(|to| headers.set(header::To::from(to)));
        any(&self.cc)?.into_iter().for_each(|cc| headers.set(header::Cc::from(cc)));
        any(&self.reply_to)?.into_iter().for_each(|to| headers.set(header::ReplyTo::from(to)));
        set_header(&mut headers, "Subject", &self.subject.text(file)?)?;
        set_header(&mut headers, "X-Mailer", &self.mailer.text(file)?)?;

        let attachment = self.attaches.then(|| {
            let known = file.get("mime.type").filter(|name| !name.contains(char::is_control));
            let known = known.and_then(|name| ContentType::parse(name).ok());
            Attachment {
                name: file.get("filename").unwrap_or_default().into(),
                mime_type: known
                    .unwrap_or_else(|| ContentType::parse("application/octet-stream").expect("a valid type")),
                content: file.content().clone(),
            }
        });
        let boundary = format!("=_{:016x}", RandomState::new().hash_one(file.id()));
        Message::new(
            headers,
            self.text(file).await?,
            (&self.content_type.text(file)?, &self.charset),
            attachment,
            &boundary,
        )
    }

    async fn text(&self, file: &FlowFile) -> Result<String> {
        const MAX_TEXT_BYTES: u64 = 16 << 20;
        let mut text = match self.is_content_text.eval(file)? {
            true if file.size() > MAX_TEXT_BYTES => {
                return Err(Error::data("it has more than 16 MB; attach it instead"));
            }
            true => self.charset.0.decode(&file.content().bytes().await?).into_owned(),
            false => self.text.eval(file)?,
        };
        if self.lists_attributes {
            let entered =
                jiff::Timestamp::from_millisecond(file.entered_wall_ms())?.to_zoned(jiff::tz::TimeZone::system());
            let (entered, size) = (entered.strftime("%a %b %d %H:%M:%S %Z %Y").to_string(), file.size().to_string());
            let line = |(name, value): (&str, &str)| format!("\n\t{name} = '{value}'");
            let standard = [("id", file.uuid()), ("entryDate", &entered), ("fileSize", &size)].map(line).concat();
            let own: String = file.attributes().into_iter().map(line).collect();
            text += &format!("\n\n{:-<50}\n\nStandard FlowFile Metadata:{standard}\nFlowFile Attributes:{own}\n", "");
        }
        Ok(text)
    }
}

fn addresses(list: &Option<Expr<Addresses>>, file: &FlowFile) -> Result<Mailboxes> {
    list.as_ref().map_or(Ok(Mailboxes::new()), |list| Ok(list.eval(file)?.0))
}

async fn send(route: Route, Message { head, attached, tail }: Message, cx: &Context) -> Result<()> {
    const PIECE_BYTES: usize = LINE_BYTES << 12;
    let write = |mut smtp: Smtp, lines: Vec<u8>| async move { smtp.write_lines(&lines).await.map(|()| smtp) };
    let mut smtp = cx.offload(async move { write(Smtp::begin(route).await?, head).await }).await?;
    for start in (0..attached.size()).step_by(PIECE_BYTES) {
        let piece = attached.slice(start..start + PIECE_BYTES as u64).bytes().await?.to_vec();
        smtp = cx.offload(async move { write(smtp, message::base64_lines(&piece)).await }).await?;
    }
    cx.offload(async move { write(smtp, tail).await?.finish().await }).await
}
